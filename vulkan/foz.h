// The container of a Fossilize capture: named entries, one after another, each perhaps compressed.

#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "vulkan/foz_format.h"

namespace kiln::vulkan {

struct FozName {
  FozTag tag;
  // Sixteen hex digits. It is only a label.
  std::string hash;

  auto operator<=>(const FozName&) const = default;
};

// Reads payloads only when asked, as a capture may be larger than memory.
class FozArchive {
 public:
  struct Entry {
    uint64_t offset = 0;
    uint32_t stored_bytes = 0;
    FozCoding coding = FozCoding::kRaw;
    uint32_t crc = 0;
    uint32_t bytes = 0;
  };

  static absl::StatusOr<FozArchive> open(const std::filesystem::path& path);

  // Of two with one name, the first.
  const std::map<FozName, Entry>& entries() const { return entries_; }
  // Where an entry should have begun and did not, though whole ones follow.
  const std::vector<uint64_t>& gaps() const { return gaps_; }
  // What follows the last whole entry.
  uint64_t lost_bytes() const { return lost_bytes_; }

  absl::StatusOr<std::string> read(const Entry& entry) const;

 private:
  std::filesystem::path path_;
  std::map<FozName, Entry> entries_;
  std::vector<uint64_t> gaps_;
  uint64_t lost_bytes_ = 0;
};

// A compressed entry, to append to a capture.
std::string capture_entry(const FozName& name, std::string_view payload);

// The words of a module, to and from Fossilize's numbers of seven bits to a byte.
std::string encode_varints(std::string_view code);
absl::StatusOr<std::string> decode_varints(std::string_view bytes, uint64_t code_bytes);

}  // namespace kiln::vulkan
