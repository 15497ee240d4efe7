// Where a daemon is: `unix:PATH` or `HOST:PORT`.

#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln::protocol {

class Address {
 public:
  Address() = default;
  static absl::StatusOr<Address> parse(const std::string& text);
  // One address, or several of HOST:PORT with commas between.
  static absl::StatusOr<std::vector<Address>> parse_list(const std::string& text);

  bool is_unix() const { return !socket_path_.empty(); }
  // Empty for a Unix socket. An IPv6 number keeps its brackets.
  const std::string& host() const { return host_; }
  uint16_t port() const { return port_; }

  // Whether only this machine can reach it: a Unix socket, `localhost` or a loopback number.
  bool is_local() const;
  // The process that listens there, if this is a Unix socket and one does.
  std::optional<pid_t> find_listener() const;

  Address with_port(uint16_t port) const;

  std::string text() const;
  // The same, with the characters escaped that gRPC would read as URI syntax.
  std::string uri() const;

 private:
  // Empty for TCP.
  std::string socket_path_;
  std::string host_;
  uint16_t port_ = 0;
};

// `text` with every byte written as %XX, but for letters, digits and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept);

}  // namespace kiln::protocol
