// Asking a daemon about a title's releases.

#pragma once

#include <kiln/v1/releases.pb.h>

#include <vector>

#include "client/connection.h"

namespace kiln::client {

// Null if it has none. The target has its defaults filled in.
const v1::Release::Build* build_for(const v1::Release& release, const v1::Target& target);

// Oldest first.
absl::StatusOr<std::vector<v1::Release>> list_releases(Connection& connection,
                                                       const std::string& title);
// By its name, or else by that of a channel that points to it.
absl::StatusOr<v1::Release> find_release(Connection& connection, const std::string& title,
                                         const std::string& name);

}  // namespace kiln::client
