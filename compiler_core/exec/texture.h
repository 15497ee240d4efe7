// An image with its format looked up and its levels laid out, so that an access need do neither.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/exec/format.h"
#include "compiler_core/exec/image.h"

namespace kiln::exec {

inline constexpr uint32_t kMaxImageExtent = 1U << 27;
inline constexpr uint32_t kCubeFaces = 6;

using Position = std::array<int32_t, 3>;

// The width, height and depth of a level.
Position level_extent(const Image& image, uint32_t level);
// How long the image's data must be. Throws a Refusal for a format or size that Kiln lacks.
uint64_t image_bytes(const Image& image);

class Texture {
 public:
  struct Level {
    std::byte* data;
    Position extent;
  };

  // The null texture.
  Texture() = default;
  // Throws a Refusal for an image that does not fit its data.
  explicit Texture(const Image& image);

  // Nothing else may be asked of a null texture.
  bool is_null() const { return levels_.empty(); }
  const FormatInfo& format() const { return *format_; }
  std::span<const Level> levels() const { return levels_; }
  uint32_t layers() const { return layers_; }
  uint32_t samples() const { return samples_; }

  // The texel must exist.
  std::byte* address(const Level& level, uint32_t layer, Position at, uint32_t sample = 0) const {
    const size_t slice = size_t{layer} * level.extent[2] + at[2];
    const size_t texel = (slice * level.extent[1] + at[1]) * level.extent[0] + at[0];
    return level.data + (texel * samples_ + sample) * format_->bytes;
  }

 private:
  const FormatInfo* format_ = nullptr;
  std::vector<Level> levels_;
  uint32_t layers_ = 0;
  uint32_t samples_ = 0;
};

}  // namespace kiln::exec
