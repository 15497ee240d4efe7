// Finds each lane's point and level of detail, as Vulkan's "Normalized Texel Coordinate Operations"
// say. Implicit derivatives are coarse, and filtering is isotropic.

#include "compiler_core/exec/sample.h"

#include <algorithm>
#include <cmath>

#include "compiler_core/exec/cube.h"
#include "compiler_core/exec/filter.h"

namespace kiln::exec {
namespace {

using Vector = std::array<float, 3>;

constexpr float kMaxLodBias = 16;

// A NaN becomes `low`; `high` wins if the two cross.
float limited(float value, float low, float high) { return std::min(std::max(low, value), high); }

class Sampling {
 public:
  Sampling(const ImageLanes& group, const Sampler& sampler)
      : group_(group),
        access_(group.access),
        sampler_(sampler),
        levels_(group.texture.levels()),
        filter_(group.texture, sampler, access_.dim),
        dimensions_(dimension_count(access_.dim)),
        is_cube_(access_.dim == ImageDim::kCube) {}

  void run() {
    for (const uint32_t lane : group_.lanes) {
      group_.set_result(lane, std::bit_cast<Texel>(result(lane)));
    }
  }

 private:
  Colour result(uint32_t lane) {
    if (access_.op == ImageOp::kQueryLod) {
      const float lod = biased_lod(lane);
      return Colour{level_for(clamped_lod(lod, lane)), lod, 0, 0};
    }
    const TexturePoint point = point_of(lane);
    if (access_.op == ImageOp::kGather) {
      const bool has_lod = access_.has(ImageSource::kLod) || access_.has(ImageSource::kBias);
      const float level = has_lod ? level_for(clamped_lod(biased_lod(lane), lane)) : 0;
      return filter_.gather(levels_[static_cast<size_t>(level)], point, access_.component);
    }
    const bool lod_matters = levels_.size() > 1 || sampler_.min_filter != sampler_.mag_filter;
    return sample(point, lod_matters ? clamped_lod(biased_lod(lane), lane) : 0);
  }

  Colour sample(const TexturePoint& point, float lod) const {
    const Filter filter = lod <= 0 ? sampler_.mag_filter : sampler_.min_filter;
    const auto sample_level = [&](size_t level) {
      return filter == Filter::kLinear ? filter_.linear(levels_[level], point)
                                       : filter_.nearest(levels_[level], point);
    };
    const float level = level_for(lod);
    const auto finer = static_cast<size_t>(level);
    const float weight = level - static_cast<float>(finer);
    if (weight == 0) return sample_level(finer);
    return blend(sample_level(finer), sample_level(finer + 1), weight);
  }

  Vector vector_of(ImageSource source, uint32_t lane) const {
    Vector vector = {};
    for (uint32_t axis = 0; axis < dimensions_; ++axis) {
      vector[axis] = group_.real(source, lane, axis);
    }
    return vector;
  }

  float projected(float value, uint32_t lane) const {
    return access_.has(ImageSource::kProjector) ? value / group_.real(ImageSource::kProjector, lane)
                                                : value;
  }

  Vector coordinate_of(uint32_t lane) const {
    Vector coordinate = vector_of(ImageSource::kCoord, lane);
    for (float& component : coordinate) component = projected(component, lane);
    return coordinate;
  }

  uint32_t layer_of(uint32_t lane) const {
    const uint32_t step = is_cube_ ? kCubeFaces : 1;
    const uint32_t last = std::max(group_.texture.layers() / step, 1U) - 1;
    const float layer = std::nearbyint(group_.real(ImageSource::kCoord, lane, dimensions_));
    return step * std::min(static_cast<uint32_t>(limited(layer, 0, kMaxImageExtent)), last);
  }

  TexturePoint point_of(uint32_t lane) const {
    TexturePoint point{.coordinate = coordinate_of(lane)};
    if (is_cube_) {
      point.face = cube_face(point.coordinate);
      const auto [across, down, out] = to_face(point.face, point.coordinate);
      point.coordinate = {0.5F * across / out + 0.5F, 0.5F * down / out + 0.5F, 0};
    }
    if (access_.arrayed) point.layer = layer_of(lane);
    if (access_.has(ImageSource::kOffset)) {
      for (uint32_t axis = 0; axis < dimensions_; ++axis) {
        point.offset[axis] = group_.integer(ImageSource::kOffset, lane, axis);
      }
    }
    if (access_.has(ImageSource::kReference)) {
      point.reference = projected(group_.real(ImageSource::kReference, lane), lane);
    }
    return point;
  }

  // The square of a gradient's length in texels of the first level.
  float squared_scale(Vector gradient, uint32_t lane) const {
    if (is_cube_) {
      const Vector direction = coordinate_of(lane);
      const uint32_t face = cube_face(direction);
      const Vector at = to_face(face, direction);
      const Vector step = to_face(face, gradient);
      const auto on_face = [&](size_t axis) {
        return 0.5F * (step[axis] - at[axis] / at[2] * step[2]) / at[2];
      };
      gradient = {on_face(0), on_face(1), 0};
    }
    float sum = 0;
    for (uint32_t axis = 0; axis < dimensions_; ++axis) {
      const float texels = gradient[axis] * (filter_.is_normalised() ? levels_[0].extent[axis] : 1);
      sum += texels * texels;
    }
    return sum;
  }

  float lod_of_gradients(const Vector& along_x, const Vector& along_y, uint32_t lane) const {
    return 0.5F * std::log2(std::max(squared_scale(along_x, lane), squared_scale(along_y, lane)));
  }

  // A quad shares one level, except on a cube, where its lanes may lie on different faces.
  float implicit_lod(uint32_t lane) {
    const uint32_t quad = lane & ~3U;
    if (quad == known_quad_ && !is_cube_) return quad_lod_;
    const Vector origin = coordinate_of(quad);
    const auto step_to = [&](uint32_t neighbour) {
      const Vector there = coordinate_of(neighbour);
      return Vector{there[0] - origin[0], there[1] - origin[1], there[2] - origin[2]};
    };
    known_quad_ = quad;
    quad_lod_ = lod_of_gradients(step_to(quad + 1), step_to(quad + 2), lane);
    return quad_lod_;
  }

  float base_lod(uint32_t lane) {
    if (access_.has(ImageSource::kLod)) return group_.real(ImageSource::kLod, lane);
    if (!access_.has(ImageSource::kGradX)) return implicit_lod(lane);
    return lod_of_gradients(vector_of(ImageSource::kGradX, lane),
                            vector_of(ImageSource::kGradY, lane), lane);
  }

  float biased_lod(uint32_t lane) {
    const float bias = sampler_.lod_bias + group_.real(ImageSource::kBias, lane);
    return base_lod(lane) + limited(bias, -kMaxLodBias, kMaxLodBias);
  }

  float clamped_lod(float lod, uint32_t lane) const {
    const float least = access_.has(ImageSource::kMinLod)
                            ? std::max(sampler_.min_lod, group_.real(ImageSource::kMinLod, lane))
                            : sampler_.min_lod;
    return limited(lod, least, sampler_.max_lod);
  }

  // Has a fraction only if two levels are to be blended.
  float level_for(float lod) const {
    const float level = limited(lod, 0, static_cast<float>(levels_.size() - 1));
    const bool blends =
        sampler_.mip_filter == Filter::kLinear && !group_.texture.format().is_integer();
    return blends ? level : std::ceil(level + 0.5F) - 1;
  }

  const ImageLanes& group_;
  ImageAccess access_;
  const Sampler& sampler_;
  std::span<const Texture::Level> levels_;
  TexelFilter filter_;
  uint32_t dimensions_;
  bool is_cube_;
  uint32_t known_quad_ = kMaxLanes;
  float quad_lod_ = 0;
};

}  // namespace

void run_sampling(const ImageLanes& group, const Sampler& sampler) {
  Sampling(group, sampler).run();
}

}  // namespace kiln::exec
