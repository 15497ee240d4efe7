// Turns points on one level of a texture into colours: wrapping, depth compare and filtering.

#pragma once

#include <array>
#include <bit>

#include "compiler_core/exec/cube.h"
#include "compiler_core/exec/image_lanes.h"
#include "compiler_core/exec/level_lanes.h"

namespace kiln::exec {

template <size_t N>
struct TexturePoints {
  // On its face, for a cube.
  std::array<Floats<N>, 3> coordinate;
  // For a cube, that of its first face.
  Ints<N> layer = 0;
  Ints<N> face = 0;
  Floats<N> reference = 0;
};

KILN_BEGIN_INLINED

// Where the weight is zero the bits stay, as an integer's must.
template <size_t N>
void blend_into(Texels<N>& from, const Texels<N>& to, Floats<N> weight) {
  for (size_t c = 0; c < from.size(); ++c) {
    const Floats<N> mixed =
        same_bits<float>(from[c]) * (1 - weight) + same_bits<float>(to[c]) * weight;
    from[c] = weight == 0 ? from[c] : same_bits<uint32_t>(mixed);
  }
}

// The texels around each point: two along each axis where it `is_linear`, or else the nearest.
template <size_t N>
class Footprint {
 public:
  Footprint(const ImageLanes<N>& lanes, const TexturePoints<N>& points, Ints<N> level,
            Mask<N> is_linear)
      : lanes_(lanes),
        points_(points),
        format_(lanes.texture.format()),
        level_(lanes.texture, level),
        axes_(lanes.axes()),
        count_(any<N>(is_linear & lanes.active) ? 1U << axes_ : 1) {
    for (uint32_t axis = 0; axis < axes_; ++axis) locate(axis, is_linear);
    if (lanes.is_cube()) {
      address_faces(is_linear);
    } else {
      address_wrapped();
    }
    fetch();
    if (has_gaps_ && !lanes.is_cube()) fill_border();
    if (lanes.access().has(ImageSource::kReference)) compare();
    if (has_gaps_ && lanes.is_cube()) fill_cube_corners();
  }

  // To be called once.
  const Texels<N>& blend() {
    for (uint32_t axis = 0, step = 1; step < count_; ++axis, step *= 2) {
      for (uint32_t corner = 0; corner < count_; corner += 2 * step)
        blend_into(texels_[corner], texels_[corner + step], weights_[axis]);
    }
    return texels_[0];
  }

  // One component of four texels, in the order of a gather.
  Texels<N> gather(uint32_t component) const {
    const auto take = [&](uint32_t corner) { return texels_[corner % count_][component]; };
    return {take(2), take(3), take(1), take(0)};
  }

 private:
  // Coordinates and offsets are held within this, so that their sums fit an int32_t.
  static constexpr int32_t kFarthest = 1 << 29;

  void locate(uint32_t axis, Mask<N> is_linear) {
    Floats<N> at = points_.coordinate[axis];
    if (lanes_.is_normalised()) at *= convert<float>(level_.extent(axis));
    at = limited(at, -kFarthest, kFarthest) - (is_linear ? Floats<N>(0.5F) : Floats<N>(0));
    const Floats<N> first = __builtin_elementwise_floor(at);
    weights_[axis] = is_linear ? at - first : Floats<N>(0);
    first_[axis] = convert<int32_t>(first) +
                   limited(lanes_.integers(ImageSource::kOffset, axis), -kFarthest, kFarthest);
  }

  Ints<N> modulo(Ints<N> at, Ints<N> size, uint32_t axis) const {
    if (std::has_single_bit<uint32_t>(lanes_.texture.levels()[0].extent[axis]))
      return at & (size - 1);
    // CPUs divide no vectors of integers, and this is exact.
    const auto wholes = __builtin_elementwise_floor(convert<double>(at) / convert<double>(size));
    return at - size * convert<int32_t>(wholes);
  }

  // A texel of the border is clamped too, so that it can be fetched and then replaced.
  Ints<N> wrap(uint32_t axis, Ints<N> at) const {
    const Ints<N> size = level_.extent(axis);
    const auto mirror = [](Ints<N> value) { return value >= 0 ? value : -1 - value; };
    switch (lanes_.sampler.address[axis]) {
      case AddressMode::kRepeat: return modulo(at, size, axis);
      case AddressMode::kMirroredRepeat:
        return size - 1 - mirror(modulo(at, 2 * size, axis) - size);
      case AddressMode::kMirrorClampToEdge: return limited(mirror(at), 0, size - 1);
      default: return limited(at, 0, size - 1);
    }
  }

  // Each axis doubles the corners.
  void address_wrapped() {
    indices_[0] = level_.of_layer(points_.layer);
    gaps_[0] = 0;
    for (uint32_t axis = 0, known = 1; axis < axes_; ++axis) {
      const bool has_border = lanes_.sampler.address[axis] == AddressMode::kClampToBorder;
      has_gaps_ |= has_border;
      const auto extend = [&](Ints<N> at, uint32_t to) {
        const Ints<N> wrapped = wrap(axis, at);
        for (uint32_t corner = 0; corner < known; ++corner) {
          indices_[to + corner] = indices_[corner] + level_.along(axis, wrapped);
          gaps_[to + corner] = has_border ? gaps_[corner] | (wrapped != at) : gaps_[corner];
        }
      };
      if (count_ > 1) extend(first_[axis] + 1, known);
      extend(first_[axis], 0);
      if (count_ > 1) known *= 2;
    }
  }

  void address_faces(Mask<N> is_linear) {
    const Ints<N> size = __builtin_elementwise_min(level_.extent(0), level_.extent(1));
    for (uint32_t corner = 0; corner < count_; ++corner) {
      // Only linear filtering reaches over an edge.
      const auto place = [&](uint32_t axis) {
        const Ints<N> at = first_[axis] + static_cast<int32_t>(corner >> axis & 1U);
        return is_linear ? limited(at, -1, size) : limited(at, 0, size - 1);
      };
      CubeTexel<Ints<N>> texel = {points_.face, place(0), place(1)};
      const Mask<N> over_x = texel.x < 0 || texel.x == size;
      const Mask<N> over_y = texel.y < 0 || texel.y == size;
      gaps_[corner] = over_x & over_y;
      if (any<N>((over_x | over_y) & lanes_.active)) {
        has_gaps_ = true;
        texel = across_cube_edge(texel, size);
      }
      const auto last_layer = static_cast<int32_t>(lanes_.texture.layers() - 1);
      indices_[corner] = level_.of_layer(limited(points_.layer + texel.face, 0, last_layer)) +
                         level_.along(0, limited(texel.x, 0, size - 1)) +
                         level_.along(1, limited(texel.y, 0, size - 1));
    }
  }

  void fetch() {
    std::array<Texels<N>, 8> stored;
    for (uint32_t corner = 0; corner < count_; ++corner)
      level_.load(indices_[corner], stored[corner]);
    decode_texels<N>(format_, {stored.data(), count_}, texels_);
  }

  void fill_border() {
    const Texel border = with_default_channels(format_, lanes_.sampler.border);
    for (uint32_t corner = 0; corner < count_; ++corner) {
      for (size_t c = 0; c < border.size(); ++c)
        texels_[corner][c] = gaps_[corner] ? Words<N>(border[c]) : texels_[corner][c];
    }
  }

  void compare() {
    for (Texels<N>& texels : std::span(texels_.data(), count_)) {
      const Floats<N> lit = passes(same_bits<float>(texels[0])) ? Floats<N>(1) : Floats<N>(0);
      texels = {same_bits<uint32_t>(lit), 0, 0, 0};
    }
  }

  Mask<N> passes(Floats<N> depth) const {
    const Floats<N> reference = points_.reference;
    switch (lanes_.sampler.compare) {
      case CompareOp::kNever: return 0;
      case CompareOp::kLess: return reference < depth;
      case CompareOp::kEqual: return reference == depth;
      case CompareOp::kLessOrEqual: return reference <= depth;
      case CompareOp::kGreater: return reference > depth;
      case CompareOp::kNotEqual: return reference != depth;
      case CompareOp::kGreaterOrEqual: return reference >= depth;
      case CompareOp::kAlways: break;
    }
    return -1;
  }

  // Only three texels meet at a corner of a cube. The fourth is their mean, or for integers the one
  // on the point's own face.
  void fill_cube_corners() {
    for (uint32_t corner = 0; corner < count_; ++corner) {
      if (!any<N>(gaps_[corner] & lanes_.active)) continue;
      for (size_t c = 0; c < texels_[corner].size(); ++c) {
        const auto other = [&](uint32_t flip) {
          return same_bits<float>(texels_[corner ^ flip][c]);
        };
        const Floats<N> made =
            format_.is_integer() ? other(3) : (other(3) + other(2) + other(1)) / 3;
        texels_[corner][c] = gaps_[corner] ? same_bits<uint32_t>(made) : texels_[corner][c];
      }
    }
  }

  const ImageLanes<N>& lanes_;
  const TexturePoints<N>& points_;
  const FormatInfo& format_;
  const LevelLanes<N> level_;
  const uint32_t axes_;
  // Of corners. Each bit of a corner's number says whether it is the second along that axis.
  const uint32_t count_;

  // For each axis, the first texel, and how far the point is towards the second.
  std::array<Ints<N>, 3> first_;
  std::array<Floats<N>, 3> weights_;

  std::array<Words<N>, 8> indices_;
  // Where no texel is stored: in the border, or at a corner of a cube.
  std::array<Mask<N>, 8> gaps_;
  bool has_gaps_ = false;
  std::array<Texels<N>, 8> texels_;
};

KILN_END_INLINED

}  // namespace kiln::exec
