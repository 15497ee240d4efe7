// Protobuf messages over the socket between kilnd and a worker, each after its length.

#pragma once

#include <absl/functional/function_ref.h>

#include <string>

namespace kiln::server {

// Asked whenever a socket with a time-out has been idle for that long.
using KeepWaiting = absl::FunctionRef<bool()>;
inline constexpr auto kForever = [] { return true; };

bool send_frame(int socket, std::string bytes, KeepWaiting keep_waiting);
bool receive_frame(int socket, std::string& bytes, KeepWaiting keep_waiting);

// Both fail if the other end is gone, the message is malformed, or `keep_waiting` says no. They
// take protobuf's own classes or the plain ones.
bool send_message(int socket, const auto& message, KeepWaiting keep_waiting) {
  return send_frame(socket, message.SerializeAsString(), keep_waiting);
}

bool receive_message(int socket, auto& message, KeepWaiting keep_waiting) {
  std::string bytes;
  return receive_frame(socket, bytes, keep_waiting) && message.ParseFromString(bytes);
}

}  // namespace kiln::server
