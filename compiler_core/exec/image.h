// Images and samplers, as a caller describes them. The terms are Vulkan's.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "compiler_core/exec/interface.h"

namespace kiln::exec {

// VkFormat's number.
enum class Format : uint32_t {};

// Tightly packed: levels, largest first; then layers, slices, rows, texels and samples.
// A cube takes six layers. An image with no data reads as zero.
struct Image {
  Format format{};
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;
  uint32_t layers = 1;
  uint32_t levels = 1;
  uint32_t samples = 1;
  std::span<std::byte> data;
};

KILN_NAMED_ENUM(Filter, kNearest, kLinear)
KILN_NAMED_ENUM(AddressMode, kRepeat, kMirroredRepeat, kClampToEdge, kClampToBorder,
                kMirrorClampToEdge)
KILN_NAMED_ENUM(CompareOp, kNever, kLess, kEqual, kLessOrEqual, kGreater, kNotEqual,
                kGreaterOrEqual, kAlways)

struct Sampler {
  Filter mag_filter = Filter::kLinear;
  Filter min_filter = Filter::kLinear;
  Filter mip_filter = Filter::kLinear;
  std::array<AddressMode, 3> address = {};
  float lod_bias = 0;
  float min_lod = 0;
  float max_lod = 1000;
  // Used by the operations that have a reference.
  CompareOp compare = CompareOp::kLessOrEqual;
  // The bits of four floats or integers, as the format has.
  std::array<uint32_t, 4> border = {};
  bool unnormalised = false;
};

}  // namespace kiln::exec
