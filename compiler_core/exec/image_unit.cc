// Groups lanes by descriptor, and runs the operations that need no sampler. Texels out of range
// behave as under Vulkan's robustImageAccess2.

#include "compiler_core/exec/image_unit.h"

#include "compiler_core/exec/atomic.h"
#include "compiler_core/exec/image_lanes.h"
#include "compiler_core/exec/sample.h"

namespace kiln::exec {
namespace {

// Empty if there is no such texel.
std::span<std::byte> texel_of(const ImageLanes& group, uint32_t lane) {
  const Texture& texture = group.texture;
  const uint32_t level_number = group.word(ImageSource::kLod, lane);
  if (level_number >= texture.levels().size()) return {};
  const Texture::Level& level = texture.levels()[level_number];

  const bool is_cube = group.access.dim == ImageDim::kCube;
  const uint32_t axes = is_cube ? 2 : dimension_count(group.access.dim);
  Position at = {};
  for (uint32_t axis = 0; axis < axes; ++axis) {
    at[axis] = static_cast<int32_t>(group.word(ImageSource::kCoord, lane, axis) +
                                    group.word(ImageSource::kOffset, lane, axis));
    if (at[axis] < 0 || at[axis] >= level.extent[axis]) return {};
  }
  const uint32_t layer =
      is_cube || group.access.arrayed ? group.word(ImageSource::kCoord, lane, axes) : 0;
  const uint32_t sample = group.word(ImageSource::kSample, lane);
  if (layer >= texture.layers() || sample >= texture.samples()) return {};
  return {texture.address(level, layer, at, sample), texture.format().bytes};
}

void read(const ImageLanes& group, uint32_t lane) {
  const FormatInfo& format = group.texture.format();
  const std::span<std::byte> bytes = texel_of(group, lane);
  const Texel texel =
      bytes.empty() ? with_default_channels(format, {}) : decode_texel(format, bytes.data());
  if (format.is_wide()) {
    group.set_result(lane, std::to_array<uint32_t>({texel[0], texel[1], 0, 0, 0, 0, 1, 0}));
  } else {
    group.set_result(lane, texel);
  }
}

void write(const ImageLanes& group, uint32_t lane) {
  const std::span<std::byte> bytes = texel_of(group, lane);
  if (bytes.empty()) return;
  Texel texel;
  for (uint32_t row = 0; row < texel.size(); ++row) {
    texel[row] = group.word(ImageSource::kData, lane, row);
  }
  encode_texel(group.texture.format(), texel, bytes.data());
}

void update_atomically(const ImageLanes& group, uint32_t lane) {
  const auto operand = [&](ImageSource source) {
    const uint64_t high = group.texture.format().is_wide() ? group.word(source, lane, 1) : 0;
    return high << 32U | group.word(source, lane);
  };
  const uint64_t old = apply_atomic(
      {group.access.atomic, operand(ImageSource::kData), operand(ImageSource::kComparator)},
      texel_of(group, lane));
  group.set_result(lane, std::bit_cast<std::array<uint32_t, 2>>(old));
}

void query_size(const ImageLanes& group, uint32_t lane) {
  const Texture& texture = group.texture;
  const uint32_t level = group.word(ImageSource::kLod, lane);
  const bool is_cube = group.access.dim == ImageDim::kCube;
  const uint32_t axes = is_cube ? 2 : dimension_count(group.access.dim);
  Texel size = {};
  if (level < texture.levels().size()) {
    std::copy_n(texture.levels()[level].extent.begin(), axes, size.begin());
    size[axes] = texture.layers() / (is_cube ? kCubeFaces : 1);
  }
  group.set_result(lane, size);
}

void run_group(const ImageLanes& group, const Sampler& sampler) {
  const auto for_each_lane = [&](auto&& run) {
    for (const uint32_t lane : group.lanes) run(group, lane);
  };
  const auto answer = [&](size_t value) {
    for (const uint32_t lane : group.lanes) {
      group.set_result(lane, std::array{static_cast<uint32_t>(value)});
    }
  };
  // Every texel is resident, so whichever row holds the residency code is zero.
  if (group.texture.is_null() || group.access.sparse) {
    for (const uint32_t lane : group.lanes) {
      group.set_result(lane, std::array<uint32_t, ImageOperands::kResultRows>{});
    }
  }
  if (group.texture.is_null()) return;

  switch (group.access.op) {
    case ImageOp::kSample:
    case ImageOp::kGather:
    case ImageOp::kQueryLod: return run_sampling(group, sampler);
    case ImageOp::kFetch:
    case ImageOp::kRead: return for_each_lane(read);
    case ImageOp::kWrite: return for_each_lane(write);
    case ImageOp::kAtomic: return for_each_lane(update_atomically);
    case ImageOp::kSize: return for_each_lane(query_size);
    case ImageOp::kLevels: return answer(group.texture.levels().size());
    case ImageOp::kSamples: return answer(group.texture.samples());
  }
}

}  // namespace

void run_image_access(ImageAccess access, const DescriptorTable& descriptors, uint32_t active,
                      ImageOperands& operands) {
  const Row& images = operands.rows[ImageOperands::first_row(ImageSource::kImage)];
  const Row& samplers = access.has(ImageSource::kSampler)
                            ? operands.rows[ImageOperands::first_row(ImageSource::kSampler)]
                            : images;
  for (LaneSet left(active); !left.empty();) {
    const uint32_t image = images[left.first()];
    const uint32_t sampler = samplers[left.first()];
    const LaneSet alike = left.where(
        [&](uint32_t lane) { return images[lane] == image && samplers[lane] == sampler; });
    run_group({access, alike, descriptors.texture(image), operands},
              descriptors[sampler].resource->sampler);
    left = left - alike;
  }
}

}  // namespace kiln::exec
