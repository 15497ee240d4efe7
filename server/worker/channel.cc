#include "server/worker/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>

namespace kiln::server {
namespace {

using Length = uint32_t;
constexpr size_t kMaxMessageBytes = size_t{1} << 30;

template <typename Step>
bool transfer(std::span<char> bytes, KeepWaiting keep_waiting, Step step) {
  while (!bytes.empty()) {
    const ssize_t count = step(bytes);
    if (count > 0) {
      bytes = bytes.subspan(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR) || !keep_waiting()) {
      return false;
    }
  }
  return true;
}

bool receive_bytes(int socket, std::span<char> bytes, KeepWaiting keep_waiting) {
  return transfer(bytes, keep_waiting,
                  [&](std::span<char> rest) { return recv(socket, rest.data(), rest.size(), 0); });
}

}  // namespace

bool send_message(int socket, const google::protobuf::MessageLite& message,
                  KeepWaiting keep_waiting) {
  std::string frame(sizeof(Length), '\0');
  if (!message.AppendToString(&frame) || frame.size() > kMaxMessageBytes) return false;
  const Length length = frame.size() - sizeof(Length);
  std::memcpy(frame.data(), &length, sizeof length);
  return transfer(frame, keep_waiting, [&](std::span<char> rest) {
    return send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
  });
}

bool receive_message(int socket, google::protobuf::MessageLite& message, KeepWaiting keep_waiting) {
  Length length = 0;
  if (!receive_bytes(socket, {reinterpret_cast<char*>(&length), sizeof length}, keep_waiting) ||
      length > kMaxMessageBytes) {
    return false;
  }
  std::string body(length, '\0');
  return receive_bytes(socket, body, keep_waiting) && message.ParseFromString(body);
}

}  // namespace kiln::server
