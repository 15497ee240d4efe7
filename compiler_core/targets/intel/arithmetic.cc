// Which operations the hardware has. The shared lowerings do the others.

#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {

using namespace ir;
using passes::Lowered;

bool stays_vec4(Op op) {
  switch (info_of(op).signature) {
    case Signature::kBitwise:
    case Signature::kChoice:
    case Signature::kCompareFloats:
    case Signature::kCompareInts:
    case Signature::kFloats:
    case Signature::kFloatToInt:
    case Signature::kIntToFloat:
    case Signature::kSameWidth: return true;
    case Signature::kInts:
      return !has(op, kCostly) && op != Op::kImul && op != Op::kUmulHigh && op != Op::kSmulHigh;
    default: return op == Op::kFdot;
  }
}

Lowered lower_other_halves(Builder& b, const Operation& operation, Generation generation) {
  const Op op = operation.op;
  if (op == Op::kDerive && operation.type == kF16) {
    const Value wide = b.fresize(Scalar::kF32, operation[0]);
    return b.fresize(Scalar::kF16, b.emit(op, kF32, {wide}, operation.attributes));
  }
  const bool is_native =
      generation != Generation::kGen7 &&
      (passes::is_basic_arithmetic(op) || info_of(op).signature == Signature::kCompareFloats);
  return is_native ? std::nullopt : passes::lower_halves(b, operation);
}

Lowered lower_lerp_and_pow(Builder& b, const Operation& operation, Generation generation) {
  if (operation.op != Op::kFlerp && operation.op != Op::kPow) return std::nullopt;
  if (generation != Generation::kGen12 && operation.type.element() == kF32 &&
      (operation.op == Op::kPow || !b.is_exact())) {
    return std::nullopt;
  }
  return operation.op == Op::kPow ? passes::lower_pow(b, operation)
                                  : passes::lower_lerp_fused(b, operation);
}

Lowered lower_other_reductions(Builder& b, const Operation& operation, uint32_t lanes,
                               Generation generation) {
  // Haswell lacks the regions that a scan takes.
  if (operation.op != Op::kReduce ||
      (generation != Generation::kGen7 && operation.type.bits() == 32 &&
       operation.as<Reduction>().combine != Op::kImul)) {
    return std::nullopt;
  }
  return passes::lower_reductions_by_list(b, operation, lanes);
}

Lowered lower_wide_division(Builder& b, const Operation& operation) {
  return operation.type == kI64 ? passes::lower_integer_division(b, operation) : std::nullopt;
}

Lowered lower_wide_products(Builder& b, const Operation& operation) {
  return operation.type == kI64 ? passes::lower_high_products(b, operation) : std::nullopt;
}

Lowered lower_quotients(Builder& b, const Operation& operation, passes::Quotients quotients) {
  const bool must_round = quotients == passes::Quotients::kRounded && b.is_exact();
  if (operation.op == Op::kSqrt && !must_round) return std::nullopt;
  if (operation.op == Op::kFdiv && operation.type.is_vector()) {
    const Value one = b.real(operation.type, 1);
    if (operation[0] == one) return std::nullopt;
    return b.fmul(operation[0], b.fdiv(one, operation[1]));
  }
  return passes::lower_float_division(b, operation, quotients);
}

}  // namespace kiln::intel
