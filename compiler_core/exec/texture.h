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

// The layout of a level: how many samples lie between texels along each axis, and then between
// layers. A Count is a number, or a vector of lanes, for whose sake this is inlined.
template <typename Count>
[[gnu::always_inline]] inline std::array<Count, 4> strides_of(const std::array<Count, 3>& extent,
                                                              uint32_t samples) {
  std::array<Count, 4> strides;
  strides[0] = samples;
  for (size_t axis = 0; axis < extent.size(); ++axis)
    strides[axis + 1] = strides[axis] * extent[axis];
  return strides;
}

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
    const auto [width, height, depth] = level.extent;
    const auto [x, y, z, layers] = strides_of<int64_t>({width, height, depth}, samples_);
    const int64_t index = layer * layers + at[2] * z + at[1] * y + at[0] * x + sample;
    return level.data + index * format_->bytes;
  }

 private:
  const FormatInfo* format_ = nullptr;
  std::vector<Level> levels_;
  uint32_t layers_ = 0;
  uint32_t samples_ = 0;
};

}  // namespace kiln::exec
