// How an instruction accesses an image. The IR and the code that executes it share these terms.

#pragma once

#include <cstdint>

#include "compiler_core/exec/interface.h"

namespace kiln::exec {

KILN_NAMED_ENUM(AtomicOp, kNone, kAdd, kSmin, kUmin, kSmax, kUmax, kAnd, kOr, kXor, kExchange,
                kCompareExchange, kFadd, kFmin, kFmax)

// Results have 32-bit components, or 64-bit ones for an image of 64-bit integers:
//   kSample, kGather, kFetch, kRead   four; a sample with a reference has one
//   kAtomic, kLevels, kSamples        one
//   kSize                             one for each dimension (two for a cube), and one if arrayed
//   kQueryLod                         two floats: the level accessed, and the level computed
// kSample takes its level from derivatives unless it is given one, or gradients.
KILN_NAMED_ENUM(ImageOp, kSample, kGather, kFetch, kRead, kWrite, kAtomic, kSize, kLevels, kSamples,
                kQueryLod)

// The operands that an access may have, in the order that it lists them.
KILN_NAMED_ENUM(ImageSource,
                kImage,       // i32 handle
                kSampler,     // i32 handle; the image's own for a combined image and sampler
                kCoord,       // f32 or i32: see coordinate_count
                kProjector,   // f32: divides the coordinate and the reference
                kReference,   // f32
                kBias,        // f32
                kLod,         // f32 for kSample and kGather, otherwise i32
                kMinLod,      // f32
                kGradX,       // f32 for each dimension
                kGradY,       //
                kOffset,      // i32 for each dimension
                kSample,      // i32
                kData,        // four components for kWrite, one for kAtomic
                kComparator)  // for AtomicOp::kCompareExchange

struct ImageAccess {
  ImageOp op = ImageOp::kSample;
  ImageDim dim = ImageDim::k2d;
  bool arrayed = false;
  // The result has one more component, whose bits are zero if all texels were resident.
  bool sparse = false;
  // Which one kGather takes.
  uint8_t component = 0;
  AtomicOp atomic = AtomicOp::kNone;
  // A bit for each ImageSource that is present.
  uint16_t sources = 0;

  bool has(ImageSource source) const { return (sources >> index_of(source) & 1U) != 0; }
  bool needs_derivatives() const {
    return op == ImageOp::kQueryLod ||
           (op == ImageOp::kSample && !has(ImageSource::kLod) && !has(ImageSource::kGradX));
  }
  void fields(auto&& visit) {
    visit("op", op);
    visit("dim", dim);
    visit("arrayed", arrayed);
    visit("sparse", sparse);
    visit("component", component);
    visit("atomic", atomic);
    visit("sources", sources);
  }
};

// The components of a direction or position, which gradients also have.
constexpr uint32_t dimension_count(ImageDim dim) {
  if (dim == ImageDim::k1d || dim == ImageDim::kBuffer) return 1;
  return dim == ImageDim::k3d || dim == ImageDim::kCube ? 3 : 2;
}

// The layer comes last. A texel of a cube or cube array is x, y and 6 * layer + face; a texel of a
// subpass input is its position in the framebuffer. kQueryLod takes no layer.
constexpr uint32_t coordinate_count(const ImageAccess& access) {
  const bool is_filtered = access.op == ImageOp::kSample || access.op == ImageOp::kGather;
  const bool has_layer = access.arrayed && access.op != ImageOp::kQueryLod &&
                         (is_filtered || access.dim != ImageDim::kCube);
  return dimension_count(access.dim) + (has_layer ? 1 : 0);
}

}  // namespace kiln::exec
