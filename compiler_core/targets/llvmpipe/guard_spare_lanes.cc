#include "compiler_core/passes/guard.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {
namespace {

using namespace ir;

// Straight code that only computes its own outputs can run on whatever a spare lane holds.
bool minds_spare_lanes(const Function& function) {
  for (const Value value : function.all()) {
    const Op op = function.op(value);
    if (op == Op::kStoreVar || op == Op::kDerive || op == Op::kInterpolateVar) continue;
    if (op == Op::kLoop || has(op, kConvergent) || function.has_effect(value)) return true;
  }
  return false;
}

}  // namespace

bool guard_spare_lanes(Shader& shader, const Machine& machine) {
  // Such a kernel tests for the end of its row itself.
  if (shader.kernel.traits.runs_in_rows) return false;
  const bool is_needed = exec::runs_as_workgroup(shader.launch.stage)
                             ? shader.launch.is_sized_at_launch() ||
                                   shader.launch.workgroup_invocations() % machine.lanes != 0
                             : minds_spare_lanes(shader.entry());
  if (!is_needed) return false;

  passes::guard_function(shader.entry(), [](Builder& b) {
    return b.ult(b.system_value(Builtin::kLane), b.system_value(Builtin::kLiveLanes));
  });
  return true;
}

}  // namespace kiln::llvmpipe
