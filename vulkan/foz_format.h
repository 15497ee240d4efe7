// The layout of a .foz file, which Fossilize's captures and Mesa's databases share.

#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace kiln::vulkan {

// The magic, and version 6.
inline constexpr std::string_view kFozHeader{"\201FOSSILIZEDB\0\0\0\6", 16};
inline constexpr std::string_view kFozMagic = kFozHeader.substr(0, 12);

enum class FozCoding : uint32_t { kRaw = 1, kZlib = 2 };

// Entries follow each other to the end of the file, each with its payload after this.
struct FozEntryHeader {
  // Hex digits: in a capture 24 of tag and 16 of hash, and in a database the key.
  std::array<char, 40> name;
  uint32_t stored_bytes;
  FozCoding coding;
  // Of the stored bytes. Zero is not checked.
  uint32_t crc;
  uint32_t bytes;
};

// What an entry of a capture describes.
enum class FozTag : uint64_t {
  kApplication = 0,
  kSampler = 1,
  kSetLayout = 2,
  kPipelineLayout = 3,
  kModule = 4,
  kRenderPass = 5,
  kGraphicsPipeline = 6,
  kComputePipeline = 7,
  // Says which application made an object.
  kLink = 8,
  kRayTracingPipeline = 9,
  // Kiln's own, for the state of a draw or dispatch. Fossilize passes over tags that it lacks.
  kUse = 0x4b01,
};

// A header and its payload. `stored` is raw, unless the length that it inflates to is given.
inline std::string foz_entry(std::string_view name, std::string_view stored, uint32_t crc,
                             size_t inflated_bytes = 0) {
  FozEntryHeader header{
      .stored_bytes = static_cast<uint32_t>(stored.size()),
      .coding = inflated_bytes != 0 ? FozCoding::kZlib : FozCoding::kRaw,
      .crc = crc,
      .bytes = static_cast<uint32_t>(inflated_bytes != 0 ? inflated_bytes : stored.size())};
  name.copy(header.name.data(), header.name.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(stored);
}

// Calls `visit(header, stored)` for each whole entry at the start of `entries`, and returns the
// bytes that they take.
template <typename Visit>
size_t for_each_foz_entry(std::string_view entries, Visit visit) {
  size_t at = 0;
  for (FozEntryHeader header{}; entries.size() - at >= sizeof header;) {
    std::memcpy(&header, &entries[at], sizeof header);
    if (header.stored_bytes > entries.size() - at - sizeof header) break;
    visit(header, entries.substr(at + sizeof header, header.stored_bytes));
    at += sizeof header + header.stored_bytes;
  }
  return at;
}

}  // namespace kiln::vulkan
