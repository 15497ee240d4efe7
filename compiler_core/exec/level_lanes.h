// One level of a texture for each lane, and the moving of texels to and from them.

#pragma once

#include <array>
#include <cstring>
#include <type_traits>

#include "compiler_core/exec/texel_codec.h"
#include "compiler_core/exec/texture.h"

namespace kiln::exec {

KILN_BEGIN_INLINED

// Indices count the texels and samples of a level. Every lane's must exist, active or not.
template <size_t N>
class LevelLanes {
 public:
  LevelLanes(const Texture& texture, Ints<N> level) : format_(texture.format()) {
    const std::span<const Texture::Level> levels = texture.levels();
    if (any<N>(level != level[0])) {
      for (uint32_t lane = 0; lane < N; ++lane) data_[lane] = levels[level[lane]].data;
    } else {
      data_.fill(levels[level[0]].data);
    }
    for (size_t axis = 0; axis < extents_.size(); ++axis) {
      extents_[axis] = same_bits<uint32_t>(
          __builtin_elementwise_max(levels[0].extent[axis] >> level, Ints<N>(1)));
    }
    strides_ = strides_of(extents_, texture.samples());
  }

  Ints<N> extent(size_t axis) const { return same_bits<int32_t>(extents_[axis]); }
  // An index is the sum of these and a sample's number.
  Words<N> along(size_t axis, Ints<N> at) const { return same_bits<uint32_t>(at) * strides_[axis]; }
  Words<N> of_layer(Ints<N> layer) const { return along(extents_.size(), layer); }

  std::span<std::byte> bytes(Words<N> indices, uint32_t lane) const {
    return {data_[lane] + size_t{indices[lane]} * format_.bytes, format_.bytes};
  }

  // Sets only the words that the format has.
  void load(Words<N> indices, Texels<N>& stored) const {
    with_texel_size([&](auto size) {
      std::array<Texel, N> texels;
#pragma unroll
      for (uint32_t lane = 0; lane < N; ++lane) {
        texels[lane] = {};
        std::memcpy(&texels[lane], data_[lane] + size_t{indices[lane]} * size, size);
      }
      for (size_t word = 0; 4 * word < size; ++word)
        stored[word] = for_lanes<uint32_t, N>([&](uint32_t lane) { return texels[lane][word]; });
    });
  }

  void store(Words<N> indices, const Texels<N>& stored, LaneSet lanes) const {
    with_texel_size([&](auto size) {
      for (const uint32_t lane : lanes) {
        const Texel texel = {stored[0][lane], stored[1][lane], stored[2][lane], stored[3][lane]};
        std::memcpy(data_[lane] + size_t{indices[lane]} * size, &texel, size);
      }
    });
  }

 private:
  // The common sizes are constants, so that their copies are single moves.
  void with_texel_size(auto&& use) const {
    switch (format_.bytes) {
      case 1: return use(std::integral_constant<size_t, 1>());
      case 2: return use(std::integral_constant<size_t, 2>());
      case 4: return use(std::integral_constant<size_t, 4>());
      case 8: return use(std::integral_constant<size_t, 8>());
      case 16: return use(std::integral_constant<size_t, 16>());
      default: return use(size_t{format_.bytes});
    }
  }

  const FormatInfo& format_;
  std::array<std::byte*, N> data_;
  std::array<Words<N>, 3> extents_;
  std::array<Words<N>, 4> strides_;
};

KILN_END_INLINED

}  // namespace kiln::exec
