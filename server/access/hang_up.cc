#include "server/access/hang_up.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

#include "cache/file.h"

namespace kiln::server {
namespace {

bool is_accepted(const cache::Descriptor& socket, uint16_t port) {
  // Both kinds of IP address have their port in the same place.
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  if (getsockname(socket.number(), reinterpret_cast<sockaddr*>(&own), &size) != 0) return false;
  // Those of a pair, and those that connect, have no name.
  if (own.sin6_family == AF_UNIX) return size > sizeof own.sin6_family;
  return (own.sin6_family == AF_INET || own.sin6_family == AF_INET6) &&
         ntohs(own.sin6_port) == port;
}

}  // namespace

void hang_up_on_clients(uint16_t port) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    if (!entry.is_socket(error)) continue;
    // A copy, as another thread may close that number and use it again.
    const cache::Descriptor socket(fcntl(std::stoi(entry.path().filename()), F_DUPFD_CLOEXEC, 0));
    if (is_accepted(socket, port)) shutdown(socket.number(), SHUT_RDWR);
  }
}

}  // namespace kiln::server
