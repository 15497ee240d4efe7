// What the sampler leaves to code.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;
using passes::Lowered;
using enum ImageSource;

// The sampler picks a cube's face, but does not divide by the major axis.
Value normalised(Builder& b, Value coordinate) {
  Values parts = b.components(coordinate);
  const Value major = b.fmax(b.fmax(b.fabs(parts[0]), b.fabs(parts[1])), b.fabs(parts[2]));
  const Value inverse = b.fdiv(b.f32(1), major);
  for (Value& part : std::span(parts).first(3)) part = b.fmul(part, inverse);
  return b.vector(parts);
}

// Whether a message may have to name it in a header. Single samplers come first in the table.
bool may_be_far(const Instr& sampler, const Shader& shader) {
  const bool is_single =
      sampler.op == Op::kResource && shader[sampler.as<BindingRef>().binding].count == 1;
  uint64_t count = 0;
  for (const exec::Binding& binding : shader.bindings) {
    if (!has_sampler(binding) || (is_single && binding.count != 1)) continue;
    if (binding.count == 0) return true;
    count += binding.count;
  }
  return count > kSamplersInDescriptor;
}

// Gradients and a least level fill the longest message, and leave no room for a header.
bool has_gradient_message(const Builder& b, const Operation& sample, const Shader& shader) {
  const auto access = sample.as<ImageAccess>();
  if (!access.has(kGradX) || access.dim == exec::ImageDim::kCube) return false;
  if (!access.has(kMinLod)) return true;
  const Value sampler = ImageSources(access, sample.operands)[kSampler];
  return !access.has(kReference) && !access.has(kOffset) &&
         !may_be_far(b.function()[sampler], shader);
}

}  // namespace

Lowered lower_sampling(Builder& b, const Operation& operation, const Shader& shader) {
  if (operation.op != Op::kImage) return std::nullopt;
  const Stage stage = shader.launch.stage;
  return passes::lower_images(b, operation,
                              {.has_quads = stage == Stage::kFragment || stage == Stage::kCompute,
                               .has_gradients = has_gradient_message(b, operation, shader),
                               .has_sizes_at_levels = true});
}

Lowered normalise_cube_directions(Builder& b, const Operation& operation) {
  const auto access = operation.as<ImageAccess>();
  if (operation.op != Op::kImage || access.dim != exec::ImageDim::kCube || !access.has(kSampler) ||
      !access.has(kCoord) || access.op == ImageOp::kFetch) {
    return std::nullopt;
  }
  ImageSources sources(access, operation.operands);
  sources[kCoord] = normalised(b, sources[kCoord]);
  return sources.emit(b, operation.type, access);
}

}  // namespace kiln::intel
