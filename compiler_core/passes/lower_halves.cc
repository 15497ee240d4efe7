// For machines that convert between 16- and 32-bit floats, and do nothing else with halves.

#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {
namespace {

using namespace ir;

Value widen_to_double(Builder& b, Value half) {
  return b.fresize(Scalar::kF64, b.fresize(Scalar::kF32, half));
}

// Rounding to odd keeps enough of a double that a second rounding, to a half, is still right.
Value narrow_to_odd(Builder& b, Value wide) {
  const bool was_exact = b.set_exact(true);
  const Value nearest = b.fresize(Scalar::kF32, wide);
  const Value back = b.fresize(Scalar::kF64, nearest);
  const Value overshot = b.flt(b.fabs(wide), b.fabs(back));
  const Value truncated =
      b.isub(b.bitcast(Scalar::kI32, nearest), b.select(overshot, b.i32(1), b.i32(0)));
  const Value odd = b.ior(truncated, b.select(b.fne(wide, back), b.i32(1), b.i32(0)));
  b.set_exact(was_exact);
  return b.bitcast(Scalar::kF32, odd);
}

}  // namespace

Lowered lower_halves(Builder& b, const Operation& operation) {
  const Op op = operation.op;
  if (!is_alu(op) || op == Op::kSelect || op == Op::kBitcast) return std::nullopt;
  const Scalar from = b.type(operation[0]).scalar();
  const Scalar to = operation.type.scalar();
  if (from != Scalar::kF16 && to != Scalar::kF16) return std::nullopt;

  if (op == Op::kFresize) {
    if (from == Scalar::kF64) return b.fresize(to, narrow_to_odd(b, operation[0]));
    if (to == Scalar::kF64) return widen_to_double(b, operation[0]);
    return std::nullopt;
  }
  Values operands(operation.operands.begin(), operation.operands.end());
  // A float cannot hold the whole of a fused sum, so that would round twice.
  if (op == Op::kFfma && b.is_exact()) {
    for (Value& operand : operands) operand = widen_to_double(b, operand);
    return b.fresize(to, narrow_to_odd(b, b.alu(op, operands)));
  }
  if (from == Scalar::kF16) {
    for (Value& operand : operands) operand = b.fresize(Scalar::kF32, operand);
  }
  if (to != Scalar::kF16) return b.emit(op, operation.type, operands, operation.attributes);
  return b.fresize(to,
                   b.emit(op, operation.type.with(Scalar::kF32), operands, operation.attributes));
}

}  // namespace kiln::passes
