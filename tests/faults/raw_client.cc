#include "tests/faults/raw_client.h"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <system_error>

namespace kiln::test {
namespace {

// RFC 9113.
enum class Frame : char { kData = 0, kHeaders = 1, kSettings = 4, kWindowUpdate = 8 };
constexpr std::string_view kPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr char kEndStream = 1;
constexpr char kEndHeaders = 4;
constexpr uint32_t kInitialWindowSetting = 4;
constexpr uint32_t kWindowBytes = uint32_t{1} << 30;
constexpr size_t kMaxFrameBytes = 16384;
constexpr uint32_t kConnection = 0;
constexpr uint32_t kStream = 1;

std::string big_endian(uint32_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

std::string frame(Frame type, char flags, uint32_t stream, std::string_view payload) {
  return (big_endian(payload.size(), 3) + static_cast<char>(type) + flags + big_endian(stream, 4))
      .append(payload);
}

// A literal of RFC 7541, for names and values of under 127 bytes.
std::string header(const std::string& name, const std::string& value) {
  return big_endian(name.size(), 2) + name + big_endian(value.size(), 1) + value;
}

std::string with_length(const google::protobuf::MessageLite& message) {
  return '\0' + big_endian(message.ByteSizeLong(), 4) + message.SerializeAsString();
}

cache::Descriptor connect_to(int family, const auto& address) {
  cache::Descriptor made(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 60};
  setsockopt(made.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(made.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error(errno, std::generic_category(), "connect");
  return made;
}

}  // namespace

RawClient::RawClient(const std::filesystem::path& unix_socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  unix_socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
  socket_ = connect_to(AF_UNIX, address);
}

RawClient::RawClient(uint16_t loopback_port)
    : socket_(connect_to(AF_INET, sockaddr_in{.sin_family = AF_INET,
                                              .sin_port = htons(loopback_port),
                                              .sin_addr = {htonl(INADDR_LOOPBACK)}})) {}

bool RawClient::send(std::string_view bytes) const {
  return ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string RawClient::read_all() const { return socket_.read().value_or(""); }

size_t RawClient::unread_bytes() const {
  int count = 0;
  ioctl(socket_.number(), FIONREAD, &count);
  return count;
}

void RawClient::end_abruptly() const {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.number(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

RawCall::RawCall(const std::filesystem::path& unix_socket, const std::string& method)
    : RawClient(unix_socket) {
  const std::string window = big_endian(kWindowBytes, 4);
  send(std::string(kPreface) +
       frame(Frame::kSettings, 0, kConnection, big_endian(kInitialWindowSetting, 2) + window) +
       frame(Frame::kWindowUpdate, 0, kConnection, window) +
       frame(Frame::kHeaders, kEndHeaders, kStream,
             header(":method", "POST") + header(":scheme", "http") +
                 header(":path", "/kiln.v1." + method) + header(":authority", "localhost") +
                 header("content-type", "application/grpc") + header("te", "trailers")));
}

bool RawCall::send_data(std::string_view bytes) const {
  for (size_t at = 0; at < bytes.size(); at += kMaxFrameBytes) {
    if (!send(frame(Frame::kData, 0, kStream, bytes.substr(at, kMaxFrameBytes)))) return false;
  }
  return true;
}

bool RawCall::send_message(const google::protobuf::MessageLite& message) const {
  return send_data(with_length(message));
}

void RawCall::send_half_of(const google::protobuf::MessageLite& message) const {
  const std::string bytes = with_length(message);
  send_data(bytes.substr(0, bytes.size() / 2));
}

void RawCall::finish_writing() const { send(frame(Frame::kData, kEndStream, kStream, "")); }

}  // namespace kiln::test
