// Turns a point on one level of a texture into a colour: wrapping, depth compare and filtering.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compiler_core/exec/texture.h"

namespace kiln::exec {

// A texel in a register. Integer texels pass through as bits, and are never blended.
using Colour = float __attribute__((vector_size(16)));

inline Colour blend(Colour from, Colour to, float weight) {
  return from * (1 - weight) + to * weight;
}

// Where one lane samples.
struct TexturePoint {
  // On its face, for a cube.
  std::array<float, 3> coordinate = {};
  // For a cube, that of its first face.
  uint32_t layer = 0;
  uint32_t face = 0;
  Position offset = {};
  std::optional<float> reference;
};

class TexelFilter {
 public:
  // The texture is not null.
  TexelFilter(const Texture& texture, const Sampler& sampler, ImageDim dim);

  bool is_normalised() const { return normalised_; }
  Colour nearest(const Texture::Level& level, const TexturePoint& point) const;
  Colour linear(const Texture::Level& level, const TexturePoint& point) const {
    return (this->*(point.reference ? &TexelFilter::linear_general : linear_))(level, point);
  }
  // One component of each of the four texels that `linear` would blend.
  Colour gather(const Texture::Level& level, const TexturePoint& point, uint32_t component) const;

 private:
  // The first of the texels around a point, and how far the point is towards the others.
  struct Footprint {
    Position first = {};
    std::array<float, 3> weight = {};
  };

  float in_texels(const Texture::Level& level, const TexturePoint& point, size_t axis) const;
  Footprint footprint(const Texture::Level& level, const TexturePoint& point, size_t axes) const;
  Colour compared(Texel texel, const TexturePoint& point) const;
  Colour stored_texel(const Texture::Level& level, const TexturePoint& point, uint32_t face,
                      Position at) const;
  Colour wrapped_texel(const Texture::Level& level, const TexturePoint& point, Position at) const;
  Colour cube_texel(const Texture::Level& level, const TexturePoint& point, Position at) const;
  Colour texel(const Texture::Level& level, const TexturePoint& point, Position at) const;
  Colour linear_general(const Texture::Level& level, const TexturePoint& point) const;
  // For 2D textures with no border and no reference.
  template <auto kDecode>
  Colour linear_2d(const Texture::Level& level, const TexturePoint& point) const;

  const Texture& texture_;
  const Sampler& sampler_;
  bool is_cube_;
  bool normalised_;
  uint32_t axes_;
  Colour (TexelFilter::*linear_)(const Texture::Level&, const TexturePoint&) const;
};

}  // namespace kiln::exec
