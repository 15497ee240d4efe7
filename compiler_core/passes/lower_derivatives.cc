#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {

using namespace ir;

// In a quad, bit 0 of the lane number is x and bit 1 is y.
Lowered lower_derivatives(Builder& b, const Operation& operation) {
  if (operation.op != Op::kDerive) return std::nullopt;
  const auto derivative = operation.as<Derivative>();
  const uint32_t step = derivative.axis == Axis::kX ? 1 : 2;
  const Value near = b.iand(b.system_value(Builtin::kLane), b.i32(derivative.coarse ? ~3U : ~step));
  const auto at = [&](Value lane) {
    return b.emit(Op::kShuffle, operation.type, {operation[0], lane});
  };
  return b.fsub(at(b.ior(near, b.i32(step))), at(near));
}

}  // namespace kiln::passes
