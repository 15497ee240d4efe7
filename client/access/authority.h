// A private certificate authority, for a daemon and its clients. All is in PEM, on the curve P-256.

#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

namespace kiln::client {

struct Identity {
  std::string certificate;
  std::string key;
};

// It lasts twenty years, as devices keep it.
absl::StatusOr<Identity> make_authority();

// Neither kind can pass for the other. A host is a DNS name, which may start with "*.", or a
// number.
absl::StatusOr<Identity> certify_server(const Identity& authority,
                                        const std::vector<std::string>& hosts, int days);
absl::StatusOr<Identity> certify_client(const Identity& authority, const std::string& name,
                                        int days);

}  // namespace kiln::client
