// gRPC closes no connection while it has bytes to write, so a client that is frozen would keep the
// daemon from ending. It does not show its sockets either.

#pragma once

#include <cstdint>

namespace kiln::server {

// Shuts each connection that this process has accepted on the port, or on any Unix socket.
void hang_up_on_clients(uint16_t port);

}  // namespace kiln::server
