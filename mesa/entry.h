// Mesa's cache entries as Kiln keeps them: uncompressed, and without the header that all repeat.

#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <string>
#include <string_view>

#include "cache/digest.h"

namespace kiln::mesa {

// As much of Mesa's key as its databases hold.
using CacheKey = std::array<char, 20>;

// The entry with this key is not Mesa's. It holds the header and codec of the others.
inline constexpr CacheKey kEnvelopeKey{};

// In a pack, an entry's row has the key and then zeros for its id.
cache::Digest row_id_of(const CacheKey& key);
CacheKey key_of_row(const cache::Digest& id);

struct Entry {
  CacheKey key;
  std::string content;
};

struct Unwrapped {
  // The content of the entry at kEnvelopeKey.
  std::string envelope;
  std::string content;
};

// From the bytes that Mesa wrote for one key. DataLoss if they are damaged.
absl::StatusOr<Unwrapped> unwrap(std::string_view stored);

// Puts entries back in the form that one driver reads.
class Envelope {
 public:
  static absl::StatusOr<Envelope> parse(std::string_view envelope);

  // "<driver id>/<GPU name>"
  const std::string& cache_folder() const { return cache_folder_; }
  std::string wrap(std::string_view content) const;

 private:
  std::string bytes_;
  std::string cache_folder_;
};

// CRC-32 without the last inversion. Mesa takes any other for damage, and never repairs it.
uint32_t mesa_checksum(std::string_view bytes);

}  // namespace kiln::mesa
