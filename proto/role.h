// Roles as people write them.

#pragma once

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <kiln/v1/access.pb.h>

#include <string>

namespace kiln::protocol {

// "read", "device" and so on.
inline std::string name_of(v1::Role role) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Role_Name(role), "ROLE_"));
}

}  // namespace kiln::protocol
