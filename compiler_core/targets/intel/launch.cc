// How a shader is launched, and the system values that tell it so.

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>

#include "compiler_core/passes/guard.h"
#include "compiler_core/passes/system_values.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;
using passes::Lowered;

// It is fast for most shaders, and leaves enough registers.
constexpr uint32_t kUsualSubgroupSize = 16;

// Only SIMD8 messages write these.
bool is_narrow_output(const Variable& variable) {
  return variable.slot.builtin == Builtin::kSecondColor ||
         variable.slot.builtin == Builtin::kFragStencil;
}

uint32_t subgroup_size_for(const Shader& shader, const Machine& machine) {
  const exec::Launch& launch = shader.launch;
  if (launch.stage < Stage::kFragment || std::ranges::any_of(shader.variables, is_narrow_output))
    return 8;
  // The hardware may run a SIMD32 fragment shader in SIMD16.
  if (launch.stage == Stage::kFragment && machine.simd_width > kUsualSubgroupSize)
    return kUsualSubgroupSize;
  return std::max(machine.simd_width == 0 ? kUsualSubgroupSize : machine.simd_width,
                  least_width(launch, machine.generation));
}

bool is_in_payload(Builtin builtin) {
  switch (builtin) {
    case Builtin::kLane:
    case Builtin::kLocalId:
    case Builtin::kWorkgroupId:
    case Builtin::kVertexIndex:
    case Builtin::kInstanceId:
    case Builtin::kBaseVertex:
    case Builtin::kBaseInstance:
    case Builtin::kDrawIndex:
    case Builtin::kInvocationId:
    case Builtin::kPrimitiveId:
    case Builtin::kTessCoord:
    case Builtin::kFragCoord:
    case Builtin::kFrontFacing:
    case Builtin::kPointCoord:
    case Builtin::kSampleId:
    case Builtin::kSampleMask:
    case Builtin::kHelperInvocation: return true;
    default: return false;
  }
}

}  // namespace

uint32_t least_width(const exec::Launch& launch, Generation generation) {
  const uint32_t threads = max_workgroup_threads(generation);
  const uint32_t invocations = launch.workgroup_invocations();
  if (invocations > 32 * threads) {
    refuse_over_limit(absl::StrCat("a workgroup has ", invocations,
                                   " invocations, and this GPU's have at most ", 32 * threads));
  }
  return std::max(std::bit_ceil((invocations + threads - 1) / threads), 8U);
}

bool comes_from_driver(Builtin builtin) {
  return builtin == Builtin::kWorkgroupCount || builtin == Builtin::kViewIndex ||
         builtin == Builtin::kDeviceIndex || builtin == Builtin::kPatchVertices;
}

bool is_same_in_thread(const Shader& shader, const Instr& instr) {
  const bool is_fragment = shader.launch.stage == Stage::kFragment;
  if (instr.op == Op::kLoadIo && is_fragment)
    return place_of(shader, instr.as<IoAccess>()).variable.interpolation ==
           exec::Interpolation::kFlat;
  if (instr.op != Op::kSystemValue) return false;
  const Builtin builtin = instr.as<SystemValue>().builtin;
  return comes_from_driver(builtin) || builtin == Builtin::kDrawIndex ||
         (is_fragment && builtin == Builtin::kPrimitiveId);
}

bool settle_launch(Shader& shader, const Machine& machine) {
  exec::Launch& launch = shader.launch;
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    if (!passes::shows_subgroup_size(function[value])) continue;
    shader.lowered.subgroup_size = subgroup_size_for(shader, machine);
    break;
  }
  shader.lowered.per_sample = passes::runs_per_sample(shader);
  const bool takes_domain = lacks_domain(launch) && machine.patch_domain != exec::Primitive::kNone;
  if (takes_domain) launch.input_primitive = machine.patch_domain;
  return takes_domain || shader.lowered.per_sample || shader.lowered.subgroup_size != 0;
}

bool guard_patch_lanes(Shader& shader) {
  if (shader.launch.stage != Stage::kTessControl || shader.launch.output_vertices % 8 == 0)
    return false;
  passes::guard_function(shader.entry(), [&](Builder& b) {
    return b.ult(b.system_value(Builtin::kInvocationId), b.i32(shader.launch.output_vertices));
  });
  return true;
}

Lowered lower_system_values(Builder& b, const Operation& operation, const Machine& machine) {
  if (operation.op != Op::kSystemValue) return std::nullopt;
  const Builtin builtin = operation.as<SystemValue>().builtin;
  if (builtin == Builtin::kPatchVertices && machine.patch_vertices != 0)
    return b.i32(machine.patch_vertices);
  if (is_in_payload(builtin) || comes_from_driver(builtin)) return std::nullopt;
  refuse_unsupported("Intel targets do not support the built-in " + std::string(name_of(builtin)));
}

}  // namespace kiln::intel
