// Which user of this machine is at the other end of a TCP connection.

#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include "server/access/visitor.h"

namespace kiln::server {

// NOT_FOUND if no process here holds that end.
absl::StatusOr<uid_t> find_user_at(const Endpoint& remote, const Endpoint& local);

}  // namespace kiln::server
