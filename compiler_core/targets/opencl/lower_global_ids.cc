// Most kernels cannot tell how their range is divided into workgroups. Those can run in rows along
// x, which fill every lane whatever the range is, and need no binary for each size.

#include "compiler_core/passes/guard.h"
#include "compiler_core/targets/opencl/passes.h"

namespace kiln::opencl {
namespace {

using namespace ir;
using exec::HiddenKind;

bool sees_workgroups(const Function& function) {
  for (const Value value : function.all()) {
    const Instr& instr = function[value];
    const bool is_fence = instr.op == Op::kBarrier && instr.as<Barrier>().execution == Reach::kNone;
    if (instr.op == Op::kSystemValue || (has(instr.op, kConvergent) && !is_fence) ||
        (instr.op == Op::kArea && instr.as<AreaRef>().area == Area::kShared)) {
      return true;
    }
  }
  return false;
}

class Range {
 public:
  Range(Builder& b, Type address) : b_(b), address_(address) {}

  Value wide(Value value) const { return b_.uresize(address_.scalar(), value); }
  Value hidden(HiddenKind kind) const {
    return b_.emit(Op::kHidden, address_.widened(3), {}, HiddenRef{kind});
  }
  // Where the workgroup begins, not counting the global offset.
  Value start(Value size) const {
    return b_.imul(wide(b_.system_value(Builtin::kWorkgroupId)), wide(size));
  }
  Value global_id(Value size, Value local_id) const {
    return b_.iadd(b_.iadd(hidden(HiddenKind::kGlobalOffset), start(size)), wide(local_id));
  }

 private:
  Builder& b_;
  const Type address_;
};

Value along_x(Builder& b, Value x, uint32_t others) {
  return b.vector({x, b.i32(others), b.i32(others)});
}
Value row_length(Builder& b) { return b.extract(b.system_value(Builtin::kWorkgroupSize), 0); }

// The last workgroup of a row may reach past the range.
void guard_row_end(Shader& shader) {
  passes::guard_function(shader.entry(), [&](Builder& b) {
    const Range range(b, shader.address_type());
    const Value left =
        b.extract(b.isub(range.hidden(HiddenKind::kGlobalSize), range.start(row_length(b))), 0);
    const Value items = b.uresize(Scalar::kI32, b.umin(left, range.wide(row_length(b))));
    return b.ult(b.system_value(Builtin::kLocalIndex), items);
  });
}

}  // namespace

bool lower_global_ids(Shader& shader, Grouping grouping) {
  const bool in_rows = grouping == Grouping::kRowsIfUnseen && shader.launch.is_sized_at_launch() &&
                       !sees_workgroups(shader.entry());
  const auto lower = [&](Builder& b, const Operation& operation) -> passes::Lowered {
    if (operation.op != Op::kGlobalId) return std::nullopt;
    const Range range(b, shader.address_type());
    if (grouping == Grouping::kNumbered) {
      return b.iadd(range.hidden(HiddenKind::kGlobalOffset),
                    range.wide(b.system_value(Builtin::kGlobalId)));
    }
    if (!in_rows) {
      return range.global_id(b.system_value(Builtin::kWorkgroupSize),
                             b.system_value(Builtin::kLocalId));
    }
    return range.global_id(along_x(b, row_length(b), 1),
                           along_x(b, b.system_value(Builtin::kLocalIndex), 0));
  };
  const bool progress = lower_operations(shader, {lower});
  if (in_rows) guard_row_end(shader);
  shader.kernel.traits.runs_in_rows |= in_rows;
  return progress || in_rows;
}

}  // namespace kiln::opencl
