// What a transport knows of a caller, before anything is decided.

#pragma once

#include <cstdint>
#include <string>

namespace kiln::server {

struct Endpoint {
  // A number, with no brackets.
  std::string ip;
  uint16_t port = 0;
};

struct Visitor {
  enum class Door : uint8_t {
    kPort,
    kUnixSocket,
    // DIR/admin.sock, where the owner needs no token even if everyone else does.
    kOwnersSocket,
  };

  Door door = Door::kPort;
  // The two ends, for a port.
  Endpoint remote;
  Endpoint local;

  // These headers, as they came. `host` is only for HTTP.
  std::string authorization;
  std::string host;
  // The common name of a client's certificate, for the audit log.
  std::string certificate;
};

inline std::string address_of(const Visitor& visitor) {
  return visitor.door == Visitor::Door::kPort ? visitor.remote.ip : "unix";
}

}  // namespace kiln::server
