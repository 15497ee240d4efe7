// Protobuf messages over the socket between kilnd and a worker, each after its length.

#pragma once

#include <absl/functional/function_ref.h>
#include <google/protobuf/message_lite.h>

namespace kiln::server {

// Asked whenever a socket with a time-out has been idle for that long.
using KeepWaiting = absl::FunctionRef<bool()>;

// Both fail if the other end is gone, the message is malformed, or `keep_waiting` says no.
bool send_message(int socket, const google::protobuf::MessageLite& message,
                  KeepWaiting keep_waiting);
bool receive_message(int socket, google::protobuf::MessageLite& message, KeepWaiting keep_waiting);

}  // namespace kiln::server
