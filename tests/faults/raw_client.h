// Clients that do only what a test says. No library reads for them, so they stall as a frozen
// process does.

#pragma once

#include <google/protobuf/message_lite.h>

#include <filesystem>

#include "cache/file.h"

namespace kiln::test {

class RawClient {
 public:
  explicit RawClient(const std::filesystem::path& unix_socket);
  explicit RawClient(uint16_t loopback_port);

  // False once the server has hung up.
  bool send(std::string_view bytes) const;
  // Until the server hangs up, or is silent for a minute.
  std::string read_all() const;
  size_t unread_bytes() const;
  // Makes its end a reset.
  void end_abruptly() const;

 private:
  cache::Descriptor socket_;
};

// One gRPC call, with windows so wide that only the socket holds the server's writes back.
class RawCall : public RawClient {
 public:
  // `method` is as in "Kiln/Fetch".
  RawCall(const std::filesystem::path& unix_socket, const std::string& method);

  bool send_message(const google::protobuf::MessageLite& message) const;
  void send_half_of(const google::protobuf::MessageLite& message) const;
  void finish_writing() const;

 private:
  bool send_data(std::string_view bytes) const;
};

}  // namespace kiln::test
