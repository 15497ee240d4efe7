// A warp is a run of consecutive local indices.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/system_values.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace ir;
using passes::Lowered;
using passes::with_option;

// On Valhall. Bifrost is given the same values, but one more of them by the driver.
bool is_preloaded(Builtin builtin) {
  switch (builtin) {
    case Builtin::kLane:
    case Builtin::kWorkgroupId:
    case Builtin::kGlobalId:
    case Builtin::kVertexIndex:
    case Builtin::kInstanceId:
    case Builtin::kDrawIndex:
    case Builtin::kFragCoord:
    case Builtin::kFrontFacing:
    case Builtin::kPointCoord:
    case Builtin::kSampleId:
    case Builtin::kSampleMask:
    case Builtin::kPrimitiveId: return true;
    default: return false;
  }
}

bool needs_lowering(const Instr& instr) {
  const Builtin builtin = instr.as<SystemValue>().builtin;
  return instr.op == Op::kSystemValue && !is_preloaded(builtin) &&
         !comes_from_driver(builtin, Family::kValhall);
}

bool is_builtin(const Instr& instr, Builtin builtin) {
  return instr.op == Op::kSystemValue && instr.as<SystemValue>().builtin == builtin;
}

std::optional<uint32_t> component_of(const Function& function, Value value, Builtin builtin) {
  if (function.op(value) != Op::kSwizzle ||
      !is_builtin(function[function.operand(value, 0)], builtin)) {
    return std::nullopt;
  }
  return function[value].as<Swizzle>()[0];
}

// The hardware has the sum of a local id and the start of its workgroup.
Lowered find_global_id(Builder& b, const exec::Launch& launch, Value start, Value id) {
  const Function& function = b.function();
  const auto axis = component_of(function, id, Builtin::kLocalId);
  if (!axis || (function.op(start) != Op::kShl && function.op(start) != Op::kImul) ||
      component_of(function, function.operand(start, 0), Builtin::kWorkgroupId) != axis) {
    return std::nullopt;
  }
  const auto factor = function.constant(function.operand(start, 1));
  const uint64_t scale =
      function.op(start) == Op::kShl ? 1U << factor.value_or(0) % 32 : factor.value_or(0);
  if (!factor || scale != launch.workgroup_size[*axis]) return std::nullopt;
  return b.extract(b.system_value(Builtin::kGlobalId), *axis);
}

Lowered lower_the_rest(Builder& b, const Operation& operation, const exec::Launch& launch) {
  if (operation.op == Op::kIadd && operation.type == kI32) {
    const Lowered global_id = find_global_id(b, launch, operation[0], operation[1]);
    return global_id ? global_id : find_global_id(b, launch, operation[1], operation[0]);
  }
  if (!needs_lowering({.op = operation.op, .attributes = operation.attributes}))
    return std::nullopt;
  const Builtin builtin = operation.as<SystemValue>().builtin;
  if (builtin == Builtin::kLocalId) return std::nullopt;
  if (builtin == Builtin::kHelperInvocation)
    return b.ieq(b.system_value(Builtin::kSampleMask), b.i32(0));
  refuse_unsupported("Mali targets do not support the built-in " + std::string(name_of(builtin)));
}

}  // namespace

bool comes_from_driver(exec::Builtin builtin, Family family) {
  switch (builtin) {
    case Builtin::kDrawIndex: return family == Family::kBifrost;
    case Builtin::kWorkgroupCount:
    case Builtin::kWorkgroupSize:
    case Builtin::kBaseVertex:
    case Builtin::kBaseInstance:
    case Builtin::kViewIndex:
    case Builtin::kDeviceIndex: return true;
    default: return builtin >= Builtin::kViewportScale && builtin <= Builtin::kFeedbackBuffer3;
  }
}

bool lower_system_values(Shader& shader, const Machine& machine) {
  const Function& function = shader.entry();
  const passes::SystemValueOptions options{.lanes = machine.lanes(),
                                           .samples = machine.samples,
                                           .per_sample = passes::runs_per_sample(shader)};
  bool is_needed = options.per_sample;
  for (const Value value : function.all()) is_needed |= needs_lowering(function[value]);
  return is_needed &&
         lower_operations(shader, {with_option(passes::lower_workgroup_values, shader.launch),
                                   with_option(passes::lower_derived_values, options),
                                   with_option(lower_the_rest, shader.launch)});
}

}  // namespace kiln::mali
