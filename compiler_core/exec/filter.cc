#include "compiler_core/exec/filter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "compiler_core/exec/cube.h"
#include "compiler_core/exec/image_access.h"

namespace kiln::exec {
namespace {

using Level = Texture::Level;

// Coordinates and offsets are held within this, so that their sums fit an int32_t.
constexpr int32_t kFarthest = 1 << 29;
constexpr int32_t kBorder = -1;

// Faster than std::floor on CPUs that have no instruction for it.
int32_t floor_to_int(float value) {
  const auto truncated = static_cast<int32_t>(value);
  return truncated - (static_cast<float>(truncated) > value ? 1 : 0);
}

int32_t modulo(int32_t value, int32_t size) {
  if (std::has_single_bit(static_cast<uint32_t>(size))) return value & (size - 1);
  const int32_t remainder = value % size;
  return remainder < 0 ? remainder + size : remainder;
}

int32_t mirror(int32_t value) { return value >= 0 ? value : -1 - value; }

[[gnu::always_inline]] inline int32_t wrap(AddressMode mode, int32_t at, int32_t size) {
  if (at >= 0 && at < size) return at;
  switch (mode) {
    case AddressMode::kRepeat: return modulo(at, size);
    case AddressMode::kMirroredRepeat: return size - 1 - mirror(modulo(at, 2 * size) - size);
    case AddressMode::kClampToBorder: return kBorder;
    case AddressMode::kMirrorClampToEdge: return std::min(mirror(at), size - 1);
    case AddressMode::kClampToEdge: break;
  }
  return std::clamp(at, 0, size - 1);
}

bool passes(CompareOp op, float reference, float depth) {
  switch (op) {
    case CompareOp::kNever: return false;
    case CompareOp::kLess: return reference < depth;
    case CompareOp::kEqual: return reference == depth;
    case CompareOp::kLessOrEqual: return reference <= depth;
    case CompareOp::kGreater: return reference > depth;
    case CompareOp::kNotEqual: return reference != depth;
    case CompareOp::kGreaterOrEqual: return reference >= depth;
    case CompareOp::kAlways: break;
  }
  return true;
}

Colour decode_any(const FormatInfo& format, const std::byte* bytes) {
  return std::bit_cast<Colour>(decode_texel(format, bytes));
}

Colour decode_rgba8(const FormatInfo&, const std::byte* bytes) {
  using Bytes = uint8_t __attribute__((vector_size(4)));
  using Ints = int32_t __attribute__((vector_size(16)));
  Bytes channels;
  std::memcpy(&channels, bytes, sizeof(channels));
  return __builtin_convertvector(__builtin_convertvector(channels, Ints), Colour) / 255.F;
}

Colour decode_bgra8(const FormatInfo& format, const std::byte* bytes) {
  const Colour stored = decode_rgba8(format, bytes);
  return Colour{stored[2], stored[1], stored[0], stored[3]};
}

Colour decode_rgba32f(const FormatInfo&, const std::byte* bytes) {
  Colour colour;
  std::memcpy(&colour, bytes, sizeof(colour));
  return colour;
}

}  // namespace

TexelFilter::TexelFilter(const Texture& texture, const Sampler& sampler, ImageDim dim)
    : texture_(texture),
      sampler_(sampler),
      is_cube_(dim == ImageDim::kCube),
      normalised_(is_cube_ || (!sampler.unnormalised && dim != ImageDim::kRect)),
      axes_(is_cube_ ? 2 : dimension_count(dim)) {
  const bool has_border = sampler.address[0] == AddressMode::kClampToBorder ||
                          sampler.address[1] == AddressMode::kClampToBorder;
  const std::string_view format = texture.format().name;
  if (texture.format().is_integer()) {
    linear_ = &TexelFilter::nearest;
  } else if (axes_ != 2 || is_cube_ || has_border) {
    linear_ = &TexelFilter::linear_general;
  } else if (format == "R8G8B8A8_UNORM") {
    linear_ = &TexelFilter::linear_2d<decode_rgba8>;
  } else if (format == "B8G8R8A8_UNORM") {
    linear_ = &TexelFilter::linear_2d<decode_bgra8>;
  } else if (format == "R32G32B32A32_SFLOAT") {
    linear_ = &TexelFilter::linear_2d<decode_rgba32f>;
  } else {
    linear_ = &TexelFilter::linear_2d<decode_any>;
  }
}

inline float TexelFilter::in_texels(const Level& level, const TexturePoint& point,
                                    size_t axis) const {
  const float scaled = point.coordinate[axis] * (normalised_ ? level.extent[axis] : 1);
  constexpr auto kLimit = static_cast<float>(kFarthest);
  // In this order of arguments, a NaN becomes the lower limit.
  return std::min(std::max(-kLimit, scaled), kLimit);
}

inline TexelFilter::Footprint TexelFilter::footprint(const Level& level, const TexturePoint& point,
                                                     size_t axes) const {
  Footprint result;
  for (size_t axis = 0; axis < axes; ++axis) {
    const float centred = in_texels(level, point, axis) - 0.5F;
    const int32_t first = floor_to_int(centred);
    result.weight[axis] = centred - static_cast<float>(first);
    result.first[axis] = first + std::clamp(point.offset[axis], -kFarthest, kFarthest);
  }
  return result;
}

Colour TexelFilter::compared(Texel texel, const TexturePoint& point) const {
  const auto colour = std::bit_cast<Colour>(texel);
  if (!point.reference) return colour;
  const bool is_fixed_point = texture_.format().encoding == Encoding::kUnorm;
  const float reference =
      is_fixed_point ? std::clamp(*point.reference, 0.F, 1.F) : *point.reference;
  return Colour{passes(sampler_.compare, reference, colour[0]) ? 1.F : 0.F, 0, 0, 0};
}

Colour TexelFilter::stored_texel(const Level& level, const TexturePoint& point, uint32_t face,
                                 Position at) const {
  const uint32_t layer = std::min(point.layer + face, texture_.layers() - 1);
  return compared(decode_texel(texture_.format(), texture_.address(level, layer, at)), point);
}

Colour TexelFilter::wrapped_texel(const Level& level, const TexturePoint& point,
                                  Position at) const {
  for (size_t axis = 0; axis < axes_; ++axis) {
    const AddressMode mode = is_cube_ ? AddressMode::kClampToEdge : sampler_.address[axis];
    at[axis] = wrap(mode, at[axis], level.extent[axis]);
    if (at[axis] == kBorder) {
      return compared(with_default_channels(texture_.format(), sampler_.border), point);
    }
  }
  return stored_texel(level, point, point.face, at);
}

Colour TexelFilter::cube_texel(const Level& level, const TexturePoint& point, Position at) const {
  const int32_t size = std::min(level.extent[0], level.extent[1]);
  const int32_t x = std::clamp(at[0], -1, size);
  const int32_t y = std::clamp(at[1], -1, size);
  const int32_t inner_x = std::clamp(x, 0, size - 1);
  const int32_t inner_y = std::clamp(y, 0, size - 1);
  const auto read = [&](CubeTexel texel) {
    return stored_texel(level, point, texel.face, {texel.x, texel.y, 0});
  };
  if (x == inner_x && y == inner_y) return read({point.face, x, y});
  if (x == inner_x || y == inner_y) return read(across_cube_edge({point.face, x, y}, size));

  // Only three texels meet at a corner. The fourth is their mean.
  const Colour own = read({point.face, inner_x, inner_y});
  if (texture_.format().is_integer()) return own;
  return (own + read(across_cube_edge({point.face, x, inner_y}, size)) +
          read(across_cube_edge({point.face, inner_x, y}, size))) /
         3.F;
}

Colour TexelFilter::texel(const Level& level, const TexturePoint& point, Position at) const {
  return is_cube_ ? cube_texel(level, point, at) : wrapped_texel(level, point, at);
}

Colour TexelFilter::nearest(const Level& level, const TexturePoint& point) const {
  Position at = {};
  for (size_t axis = 0; axis < axes_; ++axis) {
    at[axis] = floor_to_int(in_texels(level, point, axis)) +
               std::clamp(point.offset[axis], -kFarthest, kFarthest);
  }
  return wrapped_texel(level, point, at);
}

Colour TexelFilter::linear_general(const Level& level, const TexturePoint& point) const {
  const Footprint around = footprint(level, point, axes_);
  std::array<Colour, 8> corners = {};
  uint32_t count = 1U << axes_;
  for (uint32_t corner = 0; corner < count; ++corner) {
    Position at = around.first;
    for (size_t axis = 0; axis < axes_; ++axis) at[axis] += corner >> axis & 1U;
    corners[corner] = texel(level, point, at);
  }
  for (size_t axis = 0; axis < axes_; ++axis) {
    count /= 2;
    for (uint32_t i = 0; i < count; ++i) {
      corners[i] = blend(corners[2 * i], corners[2 * i + 1], around.weight[axis]);
    }
  }
  return corners[0];
}

template <auto kDecode>
Colour TexelFilter::linear_2d(const Level& level, const TexturePoint& point) const {
  const Footprint around = footprint(level, point, 2);
  const FormatInfo& format = texture_.format();
  const size_t texel_bytes = size_t{format.bytes} * texture_.samples();
  const auto column = [&](int32_t x) {
    return texel_bytes * wrap(sampler_.address[0], x, level.extent[0]);
  };
  const size_t left = column(around.first[0]);
  const size_t right = column(around.first[0] + 1);
  const auto blend_row = [&](int32_t y) {
    const std::byte* row =
        texture_.address(level, point.layer, {0, wrap(sampler_.address[1], y, level.extent[1]), 0});
    return blend(kDecode(format, row + left), kDecode(format, row + right), around.weight[0]);
  };
  return blend(blend_row(around.first[1]), blend_row(around.first[1] + 1), around.weight[1]);
}

Colour TexelFilter::gather(const Level& level, const TexturePoint& point,
                           uint32_t component) const {
  const Position first = footprint(level, point, axes_).first;
  const auto take = [&](int32_t right, int32_t down) {
    const Position at = {first[0] + right, first[1] + (axes_ > 1 ? down : 0), first[2]};
    return texel(level, point, at)[point.reference ? 0 : component % 4];
  };
  return Colour{take(0, 1), take(1, 1), take(1, 0), take(0, 0)};
}

}  // namespace kiln::exec
