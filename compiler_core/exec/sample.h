// Finds each lane's point and level of detail, as Vulkan's "Normalized Texel Coordinate Operations"
// say. Implicit derivatives are coarse, and filtering is isotropic.

#pragma once

#include <limits>
#include <numbers>

#include "compiler_core/exec/filter.h"

namespace kiln::exec {

KILN_BEGIN_INLINED

// Good to a part in a million, and exact for powers of two. The values are not negative.
template <size_t N>
Floats<N> log2_of(Floats<N> values) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr auto kRootHalf = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const Ints<N> exponent = (same_bits<int32_t>(values) - kRootHalf) >> 23;
  const Floats<N> near_one = same_bits<float>(same_bits<int32_t>(values) - (exponent << 23));
  // The series of 2 atanh(s).
  const Floats<N> s = (near_one - 1) / (near_one + 1);
  const Floats<N> square = s * s;
  const Floats<N> series = s * (1 + square * (1.F / 3 + square * (1.F / 5 + square * (1.F / 7))));
  const Floats<N> log = convert<float>(exponent) + series * (2 * std::numbers::log2e_v<float>);
  return values == 0 ? Floats<N>(-kInfinity) : values < kInfinity ? log : values;
}

// Runs kSample, kGather and kQueryLod on a texture that is not null.
template <size_t N>
class Sampling {
 public:
  explicit Sampling(const ImageLanes<N>& lanes)
      : lanes_(lanes),
        access_(lanes.access()),
        sampler_(lanes.sampler),
        last_level_(static_cast<int32_t>(lanes.texture.levels().size()) - 1),
        dimensions_(dimension_count(access_.dim)),
        coordinate_(vector_of(ImageSource::kCoord)) {
    for (Floats<N>& component : coordinate_) component = projected(component);
    locate();
  }

  void run() const {
    const Floats<N> biased = lod_matters() ? biased_lod() : Floats<N>(0);
    const Floats<N> lod = lod_matters() ? clamped_lod(biased) : Floats<N>(0);
    if (access_.op == ImageOp::kQueryLod) {
      lanes_.set_results(
          Texels<N>{same_bits<uint32_t>(level_for(lod)), same_bits<uint32_t>(biased), 0, 0});
    } else {
      lanes_.set_results(filter(lod));
    }
  }

 private:
  using Vector = std::array<Floats<N>, 3>;

  static constexpr float kMaxLodBias = 16;

  Texels<N> filter(Floats<N> lod) const {
    const bool gathers = access_.op == ImageOp::kGather;
    const Mask<N> is_linear = gathers ? Mask<N>(-1) : filters_linearly(lod);
    const Floats<N> level = level_for(lod);
    const Ints<N> finer = convert<int32_t>(level);
    const Floats<N> weight = level - convert<float>(finer);
    const int32_t levels = any<N>((weight != 0) & lanes_.active) ? 2 : 1;
    Texels<N> result;
#pragma nounroll
    for (int32_t step = 0; step < levels; ++step) {
      Footprint<N> around(lanes_, points_, limited(finer + step, 0, last_level_), is_linear);
      if (gathers)
        return around.gather(access_.has(ImageSource::kReference) ? 0 : access_.component % 4);
      const Texels<N>& colours = around.blend();
      if (step == 0) {
        result = colours;
      } else {
        blend_into(result, colours, weight);
      }
    }
    return result;
  }

  Mask<N> filters_linearly(Floats<N> lod) const {
    const auto mask = [&](Filter filter) {
      return Mask<N>(filter == Filter::kLinear && !lanes_.texture.format().is_integer() ? -1 : 0);
    };
    return lod <= 0 ? mask(sampler_.mag_filter) : mask(sampler_.min_filter);
  }

  Vector vector_of(ImageSource source) const {
    const auto along = [&](uint32_t axis) {
      return axis < dimensions_ ? lanes_.reals(source, axis) : Floats<N>(0);
    };
    return {along(0), along(1), along(2)};
  }

  Floats<N> projected(Floats<N> values) const {
    return access_.has(ImageSource::kProjector) ? values / lanes_.reals(ImageSource::kProjector)
                                                : values;
  }

  void locate() {
    points_.coordinate = coordinate_;
    if (lanes_.is_cube()) {
      points_.face = cube_face(coordinate_);
      const Vector at = to_face(points_.face, coordinate_);
      points_.coordinate = {0.5F * at[0] / at[2] + 0.5F, 0.5F * at[1] / at[2] + 0.5F, 0};
    }
    if (access_.arrayed && access_.op != ImageOp::kQueryLod) {
      const uint32_t step = lanes_.is_cube() ? kCubeFaces : 1;
      const uint32_t last = std::max(lanes_.texture.layers() / step, 1U) - 1;
      const Floats<N> layer =
          __builtin_elementwise_roundeven(lanes_.reals(ImageSource::kCoord, dimensions_));
      points_.layer = limited(convert<int32_t>(limited(layer, 0, kMaxImageExtent)), 0, last) *
                      static_cast<int32_t>(step);
    }
    if (access_.has(ImageSource::kReference)) {
      const Floats<N> reference = projected(lanes_.reals(ImageSource::kReference));
      // A NaN stays, and fails the comparison.
      const bool is_fixed_point = lanes_.texture.format().encoding == Encoding::kUnorm;
      points_.reference = !is_fixed_point                  ? reference
                          : reference < 0 || reference > 1 ? limited(reference, 0, 1)
                                                           : reference;
    }
  }

  bool lod_matters() const {
    if (access_.op == ImageOp::kGather)
      return access_.has(ImageSource::kLod) || access_.has(ImageSource::kBias);
    return access_.op == ImageOp::kQueryLod || last_level_ > 0 ||
           sampler_.min_filter != sampler_.mag_filter;
  }

  // From the first lane of each quad to the one that is `step` further on.
  Vector across_quad(uint32_t step) const {
    const auto along = [&](uint32_t axis) {
      const auto corner = [&](uint32_t place) {
        return for_lanes<float, N>(
            [&](uint32_t lane) { return coordinate_[axis][(lane & ~3U) + place]; });
      };
      return corner(step) - corner(0);
    };
    return {along(0), along(1), along(2)};
  }

  // The square of a gradient's length in texels of the first level.
  Floats<N> squared_scale(Vector gradient) const {
    if (lanes_.is_cube()) {
      const Vector at = to_face(points_.face, coordinate_);
      const Vector step = to_face(points_.face, gradient);
      const auto on_face = [&](size_t axis) {
        return 0.5F * (step[axis] - at[axis] / at[2] * step[2]) / at[2];
      };
      gradient = {on_face(0), on_face(1), 0};
    }
    const Position& extent = lanes_.texture.levels()[0].extent;
    const auto square = [&](uint32_t axis) {
      const Floats<N> texels =
          gradient[axis] * static_cast<float>(lanes_.is_normalised() ? extent[axis] : 1);
      return texels * texels;
    };
    return square(0) + square(1) + square(2);
  }

  Floats<N> base_lod() const {
    if (access_.has(ImageSource::kLod)) return lanes_.reals(ImageSource::kLod);
    const bool is_given = access_.has(ImageSource::kGradX);
    const Floats<N> x = squared_scale(is_given ? vector_of(ImageSource::kGradX) : across_quad(1));
    const Floats<N> y = squared_scale(is_given ? vector_of(ImageSource::kGradY) : across_quad(2));
    return 0.5F * log2_of(x < y ? y : x);
  }

  Floats<N> biased_lod() const {
    const Floats<N> bias = sampler_.lod_bias + lanes_.reals(ImageSource::kBias);
    return base_lod() + limited(bias, -kMaxLodBias, kMaxLodBias);
  }

  Floats<N> clamped_lod(Floats<N> lod) const {
    Floats<N> least = sampler_.min_lod;
    if (access_.has(ImageSource::kMinLod)) {
      const Floats<N> asked = lanes_.reals(ImageSource::kMinLod);
      least = least < asked ? asked : least;
    }
    return limited(lod, least, sampler_.max_lod);
  }

  // Has a fraction only if two levels are to be blended.
  Floats<N> level_for(Floats<N> lod) const {
    const Floats<N> level = limited(lod, 0, last_level_);
    const bool blends =
        sampler_.mip_filter == Filter::kLinear && !lanes_.texture.format().is_integer();
    return blends ? level : __builtin_elementwise_ceil(level + 0.5F) - 1;
  }

  const ImageLanes<N>& lanes_;
  const ImageAccess access_;
  const Sampler& sampler_;
  const int32_t last_level_;
  const uint32_t dimensions_;
  Vector coordinate_;
  TexturePoints<N> points_;
};

KILN_END_INLINED

}  // namespace kiln::exec
