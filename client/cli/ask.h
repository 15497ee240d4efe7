// For a command that makes only one call.

#pragma once

#include "client/cli/flags.h"

namespace kiln::cli {

template <typename Response>
absl::StatusOr<Response> ask(const DaemonFlags& daemon, const google::protobuf::Message& request) {
  const auto connection = client::Connection::open(daemon.server);
  return connection.ok() ? (*connection)->ask<Response>(request) : connection.status();
}

}  // namespace kiln::cli
