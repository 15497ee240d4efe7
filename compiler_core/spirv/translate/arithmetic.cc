// Arithmetic and comparisons of scalars and vectors.

#include <cmath>

#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/instructions.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;

// An instruction that is one ALU operation.
struct Direct {
  enum class Form : uint8_t {
    kAbsent,
    kPlain,
    kSwapped,
    // The opposite of a comparison, which is true where an operand is a NaN.
    kNegated,
    kSwappedAndNegated,
    // The second operand may have any width.
    kShift,
  };

  Op op{};
  Form form = Form::kAbsent;
};

constexpr auto kDirect = [] {
  using enum Direct::Form;
  std::array<Direct, index_of(OpBitReverse) + 1> table;
  const auto add = [&](spv::Op from, Op to, Direct::Form form = kPlain) {
    table[index_of(from)] = {to, form};
  };
  add(OpConvertPtrToU, Op::kUresize);
  add(OpConvertUToPtr, Op::kUresize);
  add(OpFNegate, Op::kFneg);
  add(OpFDiv, Op::kFdiv);
  add(OpIAdd, Op::kIadd);
  add(OpISub, Op::kIsub);
  add(OpIMul, Op::kImul);
  add(OpUDiv, Op::kUdiv);
  add(OpSDiv, Op::kSdiv);
  add(OpUMod, Op::kUrem);
  add(OpSRem, Op::kSrem);
  add(OpLogicalEqual, Op::kIxor, kNegated);
  add(OpLogicalNotEqual, Op::kIxor);
  add(OpLogicalOr, Op::kIor);
  add(OpLogicalAnd, Op::kIand);
  add(OpLogicalNot, Op::kInot);
  add(OpIEqual, Op::kIeq);
  add(OpINotEqual, Op::kIne);
  add(OpULessThan, Op::kUlt);
  add(OpSLessThan, Op::kSlt);
  add(OpULessThanEqual, Op::kUle);
  add(OpSLessThanEqual, Op::kSle);
  add(OpUGreaterThan, Op::kUlt, kSwapped);
  add(OpSGreaterThan, Op::kSlt, kSwapped);
  add(OpUGreaterThanEqual, Op::kUle, kSwapped);
  add(OpSGreaterThanEqual, Op::kSle, kSwapped);
  add(OpFOrdEqual, Op::kFeq);
  add(OpFUnordNotEqual, Op::kFne);
  add(OpFOrdLessThan, Op::kFlt);
  add(OpFOrdLessThanEqual, Op::kFle);
  add(OpFOrdGreaterThan, Op::kFlt, kSwapped);
  add(OpFOrdGreaterThanEqual, Op::kFle, kSwapped);
  add(OpFUnordGreaterThan, Op::kFle, kNegated);
  add(OpFUnordGreaterThanEqual, Op::kFlt, kNegated);
  add(OpFUnordLessThan, Op::kFle, kSwappedAndNegated);
  add(OpFUnordLessThanEqual, Op::kFlt, kSwappedAndNegated);
  add(OpShiftRightLogical, Op::kUshr, kShift);
  add(OpShiftRightArithmetic, Op::kSshr, kShift);
  add(OpShiftLeftLogical, Op::kShl, kShift);
  add(OpBitwiseOr, Op::kIor);
  add(OpBitwiseXor, Op::kIxor);
  add(OpBitwiseAnd, Op::kIand);
  add(OpNot, Op::kInot);
  add(OpBitReverse, Op::kBitReverse);
  return table;
}();

Value build_direct(Frame& frame, Instruction instruction, Direct direct) {
  using enum Direct::Form;
  Builder& b = frame.b;
  Value x = frame.number(instruction.id(3));
  if (ir::is_conversion(direct.op)) {
    return b.convert(direct.op, frame.result_type(instruction).scalar(), x);
  }
  if (ir::info_of(direct.op).operands == 1) return b.alu(direct.op, {x});
  Value y = frame.number(instruction.id(4));
  if (direct.form == kShift) y = b.uresize(scalar_of(b, x), y);
  if (direct.form == kSwapped || direct.form == kSwappedAndNegated) std::swap(x, y);
  if (direct.form != kNegated && direct.form != kSwappedAndNegated) return b.alu(direct.op, {x, y});
  const Exactly exactly(b);
  return b.inot(b.alu(direct.op, {x, y}));
}

Value is_less_or_greater(Builder& b, Value x, Value y) {
  const Exactly exactly(b);
  return b.ior(b.flt(x, y), b.flt(y, x));
}

Value is_nan(Builder& b, Value x) {
  const Exactly exactly(b);
  return b.fne(x, x);
}

Value is_normal(Builder& b, Value x) {
  const Exactly exactly(b);
  const Value least = real_like(b, x, std::ldexp(1.0, 1 - exponent_bias(scalar_of(b, x))));
  return b.iand(is_finite(b, x), b.fle(least, b.fabs(x)));
}

// The remainder that takes the divisor's sign.
Value signed_modulo(Builder& b, Value x, Value y) {
  const std::optional<uint64_t> known = b.constant_of(y);
  const bool is_positive = known && *known < ir::sign_bit(scalar_of(b, y));
  if (is_positive && std::has_single_bit(*known)) return b.iand(x, int_like(b, x, *known - 1));
  const Value zero = int_like(b, x, 0);
  const Value rest = b.srem(x, y);
  const Value has_wrong_sign =
      is_positive ? b.slt(rest, zero) : b.iand(b.slt(b.ixor(rest, y), zero), b.ine(rest, zero));
  return b.select(has_wrong_sign, b.iadd(rest, y), rest);
}

// With the dividend's sign. The builder cannot fold a routine, and constants need that done.
Value exact_remainder(Builder& b, Value x, Value y) {
  const Scalar scalar = scalar_of(b, x);
  Values folded;
  for (size_t i = 0; i < b.type(x).components(); ++i) {
    const std::optional<uint64_t> dividend = b.constant_of(b.extract(x, i));
    const std::optional<uint64_t> divisor = b.constant_of(b.extract(y, i));
    if (!dividend || !divisor) {
      return b.emit(Op::kRoutine, b.type(x), {x, y}, ir::RoutineRef{ir::Routine::kFmod});
    }
    folded.push_back(b.real(scalar, std::fmod(ir::decode_float(scalar, *dividend),
                                              ir::decode_float(scalar, *divisor))));
  }
  return b.vector(folded);
}

// Vulkan defines these by a rounded quotient, while OpenCL wants them exact.
Value float_remainder(Frame& frame, Op round, Value x, Value y) {
  Builder& b = frame.b;
  if (!frame.catalogue().is_kernel()) {
    return frame.floats.multiply_add(b.fneg(y), b.alu(round, {b.fdiv(x, y)}), x);
  }
  const Value rest = exact_remainder(b, x, y);
  if (round == Op::kTrunc) return rest;
  const Exactly exactly(b);
  const Value has_wrong_sign = b.flt(times_sign_of(b, rest, y), real_like(b, x, 0));
  return b.select(has_wrong_sign, b.fadd(rest, y), times_sign_of(b, b.fabs(rest), y));
}

Value quantise_to_half(Builder& b, Value x) {
  const Exactly exactly(b);
  return b.fresize(scalar_of(b, x), flush_subnormals(b, b.fresize(Scalar::kF16, x)));
}

// kNoValue for an instruction of another family.
Value build_composed(Frame& frame, Instruction instruction) {
  Builder& b = frame.b;
  Floats& floats = frame.floats;
  const auto x = [&] { return frame.number(instruction.id(3)); };
  const auto y = [&] { return frame.number(instruction.id(4)); };
  const auto to = [&] { return frame.result_type(instruction).scalar(); };
  switch (instruction.op()) {
    case OpFAdd: return floats.add(x(), y());
    case OpFSub: return floats.subtract(x(), y());
    case OpFMul:
    case OpVectorTimesScalar: return floats.multiply(x(), y());
    case OpDot: return floats.dot(x(), y());
    case OpFMod: return float_remainder(frame, Op::kFloor, x(), y());
    case OpFRem: return float_remainder(frame, Op::kTrunc, x(), y());
    case OpSMod: return signed_modulo(b, x(), y());
    case OpSNegate: return b.ineg(x());
    case OpQuantizeToF16: return quantise_to_half(b, x());
    case OpBitCount: return b.uresize(to(), b.bit_count(x()));
    case OpAny: return fold_components(b, Op::kIor, x());
    case OpAll: return fold_components(b, Op::kIand, x());
    case OpIsNan: return is_nan(b, x());
    case OpIsInf: return is_infinite(b, x());
    case OpIsFinite: return is_finite(b, x());
    case OpIsNormal: return is_normal(b, x());
    case OpSignBitSet: return has_sign_bit(b, x());
    case OpOrdered: return b.inot(b.ior(is_nan(b, x()), is_nan(b, y())));
    case OpUnordered: return b.ior(is_nan(b, x()), is_nan(b, y()));
    case OpLessOrGreater:
    case OpFOrdNotEqual: return is_less_or_greater(b, x(), y());
    case OpFUnordEqual: return b.inot(is_less_or_greater(b, x(), y()));
    default: return ir::kNoValue;
  }
}

}  // namespace

bool translate_arithmetic(Frame& frame, Instruction instruction) {
  const size_t opcode = index_of(instruction.op());
  const bool is_direct = opcode < kDirect.size() && kDirect[opcode].form != Direct::Form::kAbsent;
  const Value result = is_direct ? build_direct(frame, instruction, kDirect[opcode])
                                 : build_composed(frame, instruction);
  if (result == ir::kNoValue) return false;
  frame.define_numbers(instruction.id(2), {result});
  return true;
}

}  // namespace kiln::spirv::to_ir
