// How a daemon guards its ports, both gRPC's and HTTP's.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

#include "proto/address.h"

namespace kiln::server {

// An empty path is not set.
struct AccessOptions {
  // A server's folder from `kiln secure`. It stands for the certificate, key, first token and
  // `requires_tokens`.
  std::filesystem::path folder;

  // In PEM. With these, every port speaks TLS.
  std::filesystem::path certificate;
  std::filesystem::path key;
  // Clients must also show a certificate that one of these has signed.
  std::filesystem::path client_authorities;

  // Otherwise the daemon's own user needs none. Other users always do.
  bool requires_tokens = false;
  // The hash of an administrator's token, which the daemon adds if it has never had it.
  std::filesystem::path first_token;
};

inline bool has_tls(const AccessOptions& options) { return !options.certificate.empty(); }

// With what the folder stands for filled in. Fails if the files cannot be read or do not match.
absl::StatusOr<AccessOptions> resolve(AccessOptions options);

// Refuses an address beyond loopback, unless the resolved options have both TLS and tokens.
absl::Status check_exposure(const protocol::Address& address, const AccessOptions& options);

}  // namespace kiln::server
