// What a client shows to a daemon, and whom it trusts to vouch for one.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>

#include "proto/address.h"

namespace kiln::client {

// Any of these may be empty.
struct Credentials {
  // From the files that proto/token.h names.
  static absl::StatusOr<Credentials> read(const std::filesystem::path& folder);
  // From the folder in KILN_CREDENTIALS, with KILN_TOKEN in place of its token.
  static absl::StatusOr<Credentials> from_environment();

  std::string token;
  // In PEM. With no authorities, the system's are trusted.
  std::string authorities;
  std::string certificate;
  std::string key;
};

// The value of that header, or nothing.
inline std::string authorization_of(const Credentials& credentials) {
  return credentials.token.empty() ? "" : "Bearer " + credentials.token;
}

// Beyond loopback always, so that no token crosses a network in clear.
inline bool uses_tls(const protocol::Address& address, const Credentials& credentials) {
  return !address.is_local() || (!address.is_unix() && !credentials.authorities.empty());
}

}  // namespace kiln::client
