// toml++ limits the depth of values but not of dotted keys, and then overflows the stack.

#pragma once

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include <string_view>

namespace kiln::cache {

inline absl::Status check_depth_of_keys(std::string_view toml) {
  constexpr size_t kMaxKeyParts = 1024;
  size_t line = 1;
  for (size_t dots = 0; const char character : toml) {
    line += character == '\n';
    if (character == '\n' || character == ',' || character == '=') dots = 0;
    if (character == '.' && ++dots == kMaxKeyParts) {
      return absl::ResourceExhaustedError(
          absl::StrCat("line ", line, ": a key has over ", kMaxKeyParts, " parts"));
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::cache
