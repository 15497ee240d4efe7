// Refuses what the hardware, or Kiln's code for it, lacks.

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/passes/system_values.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;
using enum ImageSource;

[[noreturn]] void refuse(std::string_view what) {
  refuse_unsupported("Intel targets do not support " + std::string(what));
}

void require_at_most(uint32_t count, uint32_t limit, const std::string& what) {
  if (count <= limit) return;
  refuse_over_limit(
      absl::StrCat("the shader has ", count, " ", what, "; Intel's limit is ", limit));
}

// A message's header has four bits for each axis.
bool fits_header(const Function& function, Value offset) {
  const auto fits = [&](Value part) {
    return function.is_constant(part) && static_cast<uint32_t>(*function.constant(part) + 8) < 16;
  };
  return function.op(offset) == Op::kVector ? std::ranges::all_of(function.operands(offset), fits)
                                            : fits(offset);
}

void check_image(const Function& function, Value value) {
  const auto access = function[value].as<ImageAccess>();
  const ImageSources sources(access, function.operands(value));
  if (access.op == ImageOp::kAtomic && function.type(value) == kF32)
    refuse("atomic arithmetic on images of floats");
  if (access.op == ImageOp::kGather && (access.has(kLod) || access.has(kBias)))
    refuse("a gather with a level or a bias");
  if (access.op == ImageOp::kSample && access.has(kOffset) &&
      !fits_header(function, sources[kOffset])) {
    refuse("a sample's offset that is not a constant from -8 to 7");
  }
  if (access.has(kMinLod) && access.has(kReference) && access.has(kBias))
    refuse("a depth comparison with both a bias and a least level");
  if (sources[kImage] == sources[kSampler] && function.op(sources[kImage]) != Op::kResource)
    refuse("a choice among combined images and samplers");
}

void check_atomic(const Instr& instr) {
  if (instr.type.bits() < 32) refuse("atomics on fewer than 32 bits");
}

void check_variables(const Shader& shader, Mode mode) {
  const Stage stage = shader.launch.stage;
  uint32_t locations = 0;
  uint32_t distances = 0;
  for (const Variable& variable : shader.variables) {
    if (variable.mode != mode) continue;
    if (variable.per_vertex && stage == Stage::kFragment)
      refuse("per-vertex inputs of a fragment shader");
    const Builtin builtin = variable.slot.builtin;
    if (builtin == Builtin::kNone) {
      locations =
          std::max(locations, variable.slot.index + io_size(shader, variable, IoLayout::kVec4));
    } else if (builtin == Builtin::kClipDistance || builtin == Builtin::kCullDistance) {
      distances += io_size(shader, variable, IoLayout::kScalar);
    }
  }
  const bool are_colours = stage == Stage::kFragment && mode == Mode::kOutput;
  require_at_most(locations, are_colours ? kMaxColourTargets : intel::kMaxLocations,
                  std::string(name_of(mode)) + " locations");
  require_at_most(distances, kMaxDistances, "clip and cull distances");
}

[[noreturn]] void refuse_on_haswell(std::string_view what) {
  refuse_unsupported("Haswell does not support " + std::string(what));
}

void check_for_haswell(const Instr& instr, Stage stage) {
  const Scalar scalar = instr.type.scalar();
  if (scalar == Scalar::kF64) refuse_on_haswell("doubles (Float64)");
  if (accesses_memory(instr.op) && instr.as<MemoryAccess>().space == Space::kGlobal)
    refuse_on_haswell("physical pointers");
  if (scalar == Scalar::kI64) refuse_on_haswell("64-bit integers (Int64)");
  if (scalar == Scalar::kF16 && (has(instr.op, kRounds) || has(instr.op, kApproximate)))
    refuse_on_haswell("arithmetic on half floats (Float16)");
  if (instr.op == Op::kImage && instr.as<ImageAccess>().has(kMinLod))
    refuse_on_haswell("a least level of detail (MinLod)");
  const bool crosses_lanes = passes::shows_subgroup_size(instr) || instr.op == Op::kFirstLane;
  if (stage == Stage::kVertex && crosses_lanes)
    refuse_on_haswell("subgroup operations in a vertex shader");
}

}  // namespace

void require_haswell_support(const Shader& shader, const Machine& machine) {
  const Stage stage = shader.launch.stage;
  if (stage != Stage::kVertex && stage != Stage::kFragment && stage != Stage::kCompute) {
    refuse_unsupported("Kiln compiles only vertex, fragment and compute shaders for Haswell");
  }
  if (machine.samples == 2 || machine.samples > 8)
    refuse_on_haswell(absl::StrCat(machine.samples, " samples"));
  if (shader.lowered.keeps_subnormals) refuse_on_haswell("32-bit subnormals (DenormPreserve)");
  if (machine.rounded_division) refuse_on_haswell("rounded division, which needs subnormals");
  for (const Variable& variable : shader.variables) {
    if (variable.slot.builtin == Builtin::kFragStencil)
      refuse_on_haswell("writing a stencil value");
  }
  const Function& function = shader.entry();
  for (const Value value : function.all()) check_for_haswell(function[value], stage);
}

void require_supported_interface(const Shader& shader) {
  const exec::Launch& launch = shader.launch;
  check_variables(shader, Mode::kInput);
  check_variables(shader, Mode::kOutput);
  require_at_most(launch.shared_bytes, intel::kMaxSharedBytes, "bytes of workgroup memory");
  if (launch.stage == Stage::kTessControl)
    require_at_most(launch.output_vertices, kMaxPatchVertices, "vertices in a patch");
  for (const exec::Binding& binding : shader.bindings) {
    if (binding.texel >= exec::TexelKind::kSigned64) refuse("images of 64-bit integers");
  }
}

void require_supported_operations(const Shader& shader) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (function.op(value) == Op::kImage) check_image(function, value);
    if (function.op(value) == Op::kAtomic) check_atomic(function[value]);
  }
}

}  // namespace kiln::intel
