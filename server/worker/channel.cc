#include "server/worker/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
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

bool send_frame(int socket, std::string bytes, KeepWaiting keep_waiting) {
  if (bytes.size() > kMaxMessageBytes) return false;
  const Length length = bytes.size();
  bytes.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  return transfer(bytes, keep_waiting, [&](std::span<char> rest) {
    return send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
  });
}

bool receive_frame(int socket, std::string& bytes, KeepWaiting keep_waiting) {
  Length length = 0;
  if (!receive_bytes(socket, {reinterpret_cast<char*>(&length), sizeof length}, keep_waiting) ||
      length > kMaxMessageBytes) {
    return false;
  }
  bytes.resize(length);
  return receive_bytes(socket, bytes, keep_waiting);
}

}  // namespace kiln::server
