#include "compiler_core/exec/texture.h"

#include <algorithm>
#include <bit>
#include <string>

#include "compiler_core/support/refusal.h"

namespace kiln::exec {
namespace {

// The image unit counts them in 32 bits.
constexpr uint64_t kMaxLevelTexels = uint64_t{1} << 32;

void check_dimensions(const Image& image) {
  for (const uint32_t count :
       {image.width, image.height, image.depth, image.layers, image.levels, image.samples}) {
    if (count == 0) refuse_invalid("an image has a dimension of zero");
    if (count > kMaxImageExtent) {
      refuse_over_limit("an image has a dimension of " + std::to_string(count) + "; the limit is " +
                        std::to_string(kMaxImageExtent));
    }
  }
  const uint32_t full_chain = std::bit_width(std::max({image.width, image.height, image.depth}));
  if (image.levels > full_chain) {
    refuse_invalid("an image has " + std::to_string(image.levels) + " levels, but room for " +
                   std::to_string(full_chain));
  }
}

uint64_t level_bytes(const Image& image, uint32_t level) {
  const Position extent = level_extent(image, level);
  uint64_t texels = 1;
  for (const uint64_t factor : std::initializer_list<int64_t>{extent[0], extent[1], extent[2],
                                                              image.layers, image.samples}) {
    texels *= factor;
    if (texels > kMaxLevelTexels)
      refuse_over_limit("an image has more than 2^32 texels in a level");
  }
  return texels * format_info(image.format).bytes;
}

}  // namespace

Position level_extent(const Image& image, uint32_t level) {
  const auto shrunk = [&](uint32_t size) { return std::max<int32_t>(size >> level, 1); };
  return {shrunk(image.width), shrunk(image.height), shrunk(image.depth)};
}

uint64_t image_bytes(const Image& image) {
  check_dimensions(image);
  uint64_t bytes = 0;
  for (uint32_t level = 0; level < image.levels; ++level) bytes += level_bytes(image, level);
  return bytes;
}

Texture::Texture(const Image& image) {
  if (image.data.empty()) return;
  if (const uint64_t needed = image_bytes(image); image.data.size() < needed) {
    refuse_invalid("an image needs " + std::to_string(needed) + " bytes, but has " +
                   std::to_string(image.data.size()));
  }
  format_ = &format_info(image.format);
  layers_ = image.layers;
  samples_ = image.samples;
  std::byte* next = image.data.data();
  for (uint32_t level = 0; level < image.levels; ++level) {
    levels_.push_back({next, level_extent(image, level)});
    next += level_bytes(image, level);
  }
}

}  // namespace kiln::exec
