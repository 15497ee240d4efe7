// The pictures that `kiln run` reads and writes, and their form as PNG files.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

struct Extent {
  uint32_t width = 0;
  uint32_t height = 0;
};

inline constexpr uint32_t kMaxPictureSide = 16384;
inline constexpr std::string_view kPictureFormat = "R8G8B8A8_UNORM";
inline constexpr size_t kPixelBytes = 4;

struct Picture {
  // All transparent black. Refuses a side over kMaxPictureSide.
  explicit Picture(Extent size);

  std::byte* at(uint32_t x, uint32_t y) {
    return &pixels[(size_t{y} * extent.width + x) * kPixelBytes];
  }

  Extent extent;
  // In kPictureFormat, from the top row down.
  std::vector<std::byte> pixels;
};

// Both throw a Refusal with libpng's reason.
Picture decode_png(std::string_view file);
std::string encode_png(const Picture& picture);

}  // namespace kiln::cli
