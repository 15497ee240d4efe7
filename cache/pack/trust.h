// The keys that a device pins, as a text file, and how they follow a daemon's rotation.

#pragma once

#include <filesystem>

#include "cache/pack/signing.h"

namespace kiln::cache {

struct Trust {
  // A key a line, in hex, perhaps after "retired". A # starts a comment.
  static absl::StatusOr<Trust> parse(std::string_view text);
  // A file that does not exist pins nothing.
  static absl::StatusOr<Trust> read(const std::filesystem::path& path);
  std::string text() const;

  // A key that either has retired is retired.
  void merge(const Trust& other);
  // Applies a v1.KeyChange, unless the keys here do not vouch for it.
  void follow(const v1::Signed& change);

  bool operator==(const Trust&) const = default;

  PublicKeys keys;
  // Remembered, so that a replayed change cannot bring one back.
  PublicKeys retired;
};

}  // namespace kiln::cache
