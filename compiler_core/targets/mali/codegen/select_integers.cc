// Integer arithmetic, shifts and logic. A narrow scalar is worked on as a word, since nothing
// reads the bits above it.

#include <array>

#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

// The byte or half of a word that a mask or a shift leaves, as in x >> 8 & 255.
std::optional<Operand> extract_lane(Selection& s, Value value) {
  if (s.function.type(value) != ir::kI32) return std::nullopt;
  uint64_t mask = UINT32_MAX;
  if (s.op(value) == Op::kIand) {
    mask = s.function.constant(s.operand(value, 1)).value_or(0);
    value = s.operand(value, 0);
  }
  uint64_t shift = 0;
  if (s.op(value) == Op::kUshr && s.function.is_constant(s.operand(value, 1))) {
    shift = s.piece(s.operand(value, 1)).word.bits % 32;
    value = s.operand(value, 0);
  }
  mask &= UINT32_MAX >> shift;
  const unsigned bits = mask == UINT8_MAX ? 8 : 16;
  if ((mask != UINT8_MAX && mask != UINT16_MAX) || shift % bits != 0) return std::nullopt;
  return s.zero_extend(Piece(s.word(value), shift / 8), bits);
}

bool is_shift(const Selection& s, Value value) {
  const Op op = s.op(value);
  return (op == Op::kShl || op == Op::kUshr || op == Op::kSshr) &&
         s.function.type(value) == ir::kI32;
}
bool is_combination(Op op) { return op == Op::kIand || op == Op::kIor || op == Op::kIxor; }

// The hardware has one instruction for all of (a shifted by b) combined with c.
struct ShiftAndCombine {
  Value shifted;
  // Whether `shifted` is a shift, to be done here.
  bool shifts = false;
  Op combination = Op::kIor;
  Input other = literal(0);
  bool inverts = false;
};

Operand emit(Selection& s, const ShiftAndCombine& parts) {
  constexpr std::array kLeft = {Opcode::kLshiftAnd, Opcode::kLshiftOr, Opcode::kLshiftXor};
  constexpr std::array kRight = {Opcode::kRshiftAnd, Opcode::kRshiftOr, Opcode::kRshiftXor};
  const Op shift = parts.shifts ? s.op(parts.shifted) : Op::kShl;
  const auto& opcodes = shift == Op::kShl ? kLeft : kRight;
  Instruction instruction(opcodes[index_of(parts.combination) - index_of(Op::kIand)], Type::kI32);
  if (shift == Op::kSshr) instruction.with(Flag::kArithmetic);
  if (parts.inverts) instruction.with(Flag::kInvertResult);

  Operand amount = parts.shifts ? s.word(s.operand(parts.shifted, 1)) : literal(0);
  if (is(amount, FastKind::kLiteral)) amount.bits %= 32;
  const Operand a = s.word(parts.shifts ? s.operand(parts.shifted, 0) : parts.shifted);
  return s.compute(instruction, {a, Input(amount, Swizzle::kB00), parts.other});
}

// Another use keeps the shift anyway, and repeating it would only need more inputs.
bool absorbs_shift(const Selection& s, Value value) {
  return is_shift(s, value) && s.has_one_use(value);
}

ShiftAndCombine combination_of(Selection& s, Value value) {
  Value a = s.operand(value, 0);
  Value b = s.operand(value, 1);
  if (!absorbs_shift(s, a) && (absorbs_shift(s, b) || s.op(a) == Op::kInot)) std::swap(a, b);
  const bool inverts_other = s.op(b) == Op::kInot;
  Input other = s.word(inverts_other ? s.operand(b, 0) : b);
  other.invert = inverts_other;
  return {.shifted = a, .shifts = absorbs_shift(s, a), .combination = s.op(value), .other = other};
}

ShiftAndCombine parts_of(Selection& s, Value value) {
  if (is_combination(s.op(value))) return combination_of(s, value);
  if (is_shift(s, value)) return {.shifted = value, .shifts = true};
  if (s.op(value) != Op::kInot) refuse_operation(s, value);
  const Value inner = s.operand(value, 0);
  // Booleans are better combined by the comparisons that make them.
  const bool absorbs = s.has_one_use(inner) &&
                       (is_combination(s.op(inner)) || is_shift(s, inner)) &&
                       s.function.type(inner) != ir::kBool;
  ShiftAndCombine parts = absorbs ? parts_of(s, inner) : ShiftAndCombine{.shifted = inner};
  parts.inverts = true;
  return parts;
}

Operand wide(Selection& s, Value value) {
  return s.pair(s.piece(value, 0).word, s.piece(value, 1).word);
}

Operand subtract_wide(Selection& s, Value a, Value b) {
  return s.emit(Instruction(Opcode::kIsub, Type::kU64), {wide(s, a), wide(s, b)},
                {.result_words = 2});
}

// SHADDX extends a word to 64 bits as it adds.
Operand add_wide(Selection& s, Value a, Value b) {
  const auto is_zero_extended = [&](Value value) {
    return literal_of(s.piece(value, 1).word) == 0U;
  };
  const auto is_sign_extended = [&](Value value) {
    if (s.op(value) != Op::kRepack || s.op(s.operand(value, 0)) != Op::kVector) return false;
    const auto halves = s.function.operands(s.operand(value, 0));
    return s.op(halves[1]) == Op::kSshr && s.operand(halves[1], 0) == halves[0] &&
           s.is_constant(s.operand(halves[1], 1), 31);
  };
  const auto is_extended = [&](Value value) {
    return is_zero_extended(value) || is_sign_extended(value);
  };
  if (!is_extended(b)) std::swap(a, b);
  const Input addend = is_extended(b) ? Input(s.piece(b).word, Swizzle::kW0) : wide(s, b);
  return s.emit(Instruction(Opcode::kShaddx, is_zero_extended(b) ? Type::kU64 : Type::kS64),
                {wide(s, a), addend}, {.result_words = 2});
}

void select_wide_sum(Selection& s, Value value) {
  const bool adds = s.op(value) == Op::kIadd;
  const Value a = s.operand(value, 0);
  const Value b = s.operand(value, 1);
  if (!s.is_bifrost()) return s.define_packed(value, (adds ? add_wide : subtract_wide)(s, a, b));
  const Selection::Wide first = {s.piece(a, 0).word, s.piece(a, 1).word};
  const Selection::Wide second = {s.piece(b, 0).word, s.piece(b, 1).word};
  s.define_packed(value,
                  adds ? s.add_with_carry(first, second) : s.subtract_with_borrow(first, second));
}

Operand arithmetic(Selection& s, Value value, Opcode opcode) {
  const Operand a = s.word(s.operand(value, 0));
  const Operand b = s.word(s.operand(value, 1));
  const bool multiplies = opcode == Opcode::kImul;
  if (s.function.type(value).is_vector()) {
    if (s.function.type(value).bits() != 16) refuse_operation(s, value);
    return s.compute(Instruction(opcode, multiplies ? Type::kV2I16 : Type::kV2U16), {a, b});
  }
  const auto addend = literal_of(b);
  if (opcode == Opcode::kIadd && addend && s.narrowest(a).is_plain()) return s.add(a, *addend);
  // Bifrost widens only the second source, with which the first may change places.
  const Input second = s.narrowest(b);
  const bool widens_first = !s.is_bifrost() || (second.is_plain() && opcode != Opcode::kIsub);
  return s.compute(Instruction(opcode, multiplies ? Type::kI32 : Type::kU32),
                   {widens_first ? s.narrowest(a) : a, second});
}

Operand bound(Selection& s, Value value, Type type, Condition takes_first) {
  const Operand a = s.word(s.operand(value, 0));
  const Operand b = s.word(s.operand(value, 1));
  return s.compute(Instruction(Opcode::kCsel, type).with(takes_first), {a, b, a, b});
}

Operand word_only(Selection& s, Value value) {
  if (s.function.type(value) != ir::kI32) refuse_operation(s, value);
  const auto unary = [&](Opcode opcode, Type type) {
    return s.compute(Instruction(opcode, type), {s.word(s.operand(value, 0))});
  };
  switch (s.op(value)) {
    case Op::kUmin: return bound(s, value, Type::kU32, Condition::kLt);
    case Op::kUmax: return bound(s, value, Type::kU32, Condition::kGt);
    case Op::kSmin: return bound(s, value, Type::kS32, Condition::kLt);
    case Op::kSmax: return bound(s, value, Type::kS32, Condition::kGt);
    case Op::kIabs: return unary(Opcode::kIabs, Type::kS32);
    case Op::kBitCount: return unary(Opcode::kPopcount, Type::kI32);
    case Op::kBitReverse: return unary(Opcode::kBitrev, Type::kI32);
    case Op::kFindMsb:
      return s.compute(Instruction(Opcode::kIsub, Type::kU32),
                       {literal(31), unary(Opcode::kClz, Type::kU32)});
    default: refuse_operation(s, value);
  }
}

Piece resized_piece(Selection& s, Value value) {
  const Value from = s.operand(value, 0);
  const Piece part = s.piece(from);
  const unsigned bits = s.function.type(from).bits();
  if (s.function.type(value).bits() <= bits) return part;
  if (s.op(value) == Op::kUresize) {
    // A narrow load has cleared the rest of its register.
    return s.op(from) == Op::kLoad ? part.word : s.zero_extend(part, bits);
  }
  return s.compute(Instruction(bits == 16 ? Opcode::kS16ToS32 : Opcode::kS8ToS32),
                   {Input(part.word, bits == 16 ? half_lane(part.byte) : byte_lane(part.byte))});
}

}  // namespace

void select_logic(Selection& s, Value value) {
  if (word_count(s.function.type(value)) != 1) refuse_operation(s, value);
  if (s.function.type(value) == ir::kBool && select_combined_comparison(s, value)) return;
  const auto lane = extract_lane(s, value);
  s.define_packed(value, lane ? *lane : emit(s, parts_of(s, value)));
}

void select_integer(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  if (type == ir::kI64 && (s.op(value) == Op::kIadd || s.op(value) == Op::kIsub))
    return select_wide_sum(s, value);
  if (word_count(type) != 1) refuse_operation(s, value);
  switch (s.op(value)) {
    case Op::kIadd: return s.define_packed(value, arithmetic(s, value, Opcode::kIadd));
    case Op::kIsub: return s.define_packed(value, arithmetic(s, value, Opcode::kIsub));
    case Op::kImul: return s.define_packed(value, arithmetic(s, value, Opcode::kImul));
    case Op::kUresize:
    case Op::kSresize:
      if (type.is_vector()) refuse_operation(s, value);
      return s.define(value, {resized_piece(s, value)});
    default: return s.define_packed(value, word_only(s, value));
  }
}

}  // namespace kiln::mali::codegen
