// Integer arithmetic, shifts and logic. A narrow number is worked on as a word, since nothing reads
// the bits above it.

#include <array>
#include <utility>

#include "compiler_core/passes/value_facts.h"
#include "compiler_core/targets/intel/codegen/macros.h"
#include "compiler_core/targets/intel/codegen/selection.h"

namespace kiln::intel::codegen {
namespace {

Type narrow_type(unsigned bits, Type extension) {
  if (extension == Type::kD) return bits == 8 ? Type::kB : Type::kW;
  return bits == 8 ? Type::kUB : Type::kUW;
}

// The count, if the value is that shift of a word by a constant.
std::optional<unsigned> shift_count(const Selection& s, Value value, ir::Op shift) {
  if (s.op(value) != shift || s.function.type(value) != ir::kI32) return std::nullopt;
  const auto count = s.function.constant(s.operand(value, 1));
  return count ? std::optional<unsigned>(*count % 32) : std::nullopt;
}

// The byte or half of a word that masks and shifts leave, as in x >> 8 & 255.
std::optional<Term> extracted_part(const Selection& s, Value value) {
  if (s.function.type(value) != ir::kI32) return std::nullopt;
  Type extension = Type::kUD;
  unsigned first = 0;
  unsigned bits = 32;
  if (s.op(value) == ir::Op::kIand) {
    const uint64_t mask = s.function.constant(s.operand(value, 1)).value_or(0);
    if (mask != UINT8_MAX && mask != UINT16_MAX) return std::nullopt;
    bits = std::bit_width(mask);
    value = s.operand(value, 0);
    if (const auto count = shift_count(s, value, ir::Op::kUshr); count && *count % bits == 0) {
      first = *count;
      value = s.operand(value, 0);
    }
  } else if (const auto count = shift_count(s, value, s.op(value))) {
    if (s.op(value) == ir::Op::kSshr) extension = Type::kD;
    first = *count;
    bits = 32 - *count;
    value = s.operand(value, 0);
    if (const auto raised = shift_count(s, value, ir::Op::kShl); raised && *raised <= first) {
      first -= *raised;
      value = s.operand(value, 0);
    }
  }
  if ((bits != 8 && bits != 16) || first % bits != 0) return std::nullopt;
  return part_of(s.word(value), narrow_type(bits, extension), first / 8);
}

// With the negation that a sum can do for itself. True is -1, so a choice of 1 or 0 is one too.
Term addend(const Selection& s, Value value) {
  const ir::Op op = s.op(value);
  if (op == ir::Op::kIsub && s.is_constant(s.operand(value, 0), 0)) {
    return negated(as(Type::kD, s.word(s.operand(value, 1))));
  }
  if (op == ir::Op::kSelect && s.is_constant(s.operand(value, 1), 1) &&
      s.is_constant(s.operand(value, 2), 0)) {
    return negated(as(Type::kD, s.word(s.operand(value, 0))));
  }
  return integer_source(s, value, Type::kD);
}

// As a half, if that is all of it that counts.
Term factor(const Selection& s, Value value) {
  const Term term = s.narrowest(value);
  if (s.function.type(value) == ir::kI32) {
    if (literal_of(term) || size_of(type_of(term)) == 2) return term;
    if (passes::upper_bound(s.function, value) > UINT16_MAX) return s.word(value);
  }
  return s.low_part(value, Type::kUW);
}

// A word and a half whose product the value is, if only this use needs it.
std::optional<std::pair<Term, Term>> short_product(const Selection& s, Value value) {
  if (!s.has_one_use(value)) return std::nullopt;
  if (const auto count = shift_count(s, value, ir::Op::kShl); count && *count < 16) {
    if (size_of(type_of(s.narrowest(s.operand(value, 0)))) != kWordBytes) return std::nullopt;
    return std::pair(s.word(s.operand(value, 0)), immediate(Type::kUW, 1U << *count));
  }
  if (s.op(value) != ir::Op::kImul) return std::nullopt;
  for (const size_t side : {1, 0}) {
    if (const auto half = Emitter::as_half(factor(s, s.operand(value, side)))) {
      return std::pair(s.word(s.operand(value, 1 - side)), *half);
    }
  }
  return std::nullopt;
}

Term sum(Selection& s, Value a, Value b) {
  for (const auto& [product, other] : {std::pair(a, b), std::pair(b, a)}) {
    if (s.generation() != Generation::kGen12 || s.function.is_constant(other)) continue;
    const auto factors = short_product(s, product);
    // A uniform product is better left to one channel.
    if (factors && (!is_uniform(s.word(product)) || is_uniform(s.word(other)))) {
      return s.multiply_add(factors->first, factors->second, s.word(other));
    }
  }
  return s.compute(Opcode::kAdd, Type::kD, {addend(s, a), addend(s, b)});
}

Term difference(Selection& s, const Term& a, const Term& b) {
  if (literal_of(b) == 0U) return s.resolved(a);
  return s.compute(Opcode::kAdd, Type::kD, {a, negated(as(Type::kD, b))});
}

// -1 if so, which is how a carry or a borrow is counted.
Term is_below(Selection& s, const Term& a, const Term& b) {
  return s.compute({Opcode::kCmp, Condition::kLess}, Type::kUD, {a, b});
}

void select_wide_sum(Selection& s, Value value) {
  const Terms a = s.words(s.operand(value, 0));
  const Terms b = s.words(s.operand(value, 1));
  if (s.op(value) == ir::Op::kIadd) return s.define(value, add_wide(s, {a[0], a[1]}, {b[0], b[1]}));
  const Term high = s.add(difference(s, a[1], b[1]), is_below(s, a[0], b[0]));
  s.define(value, std::array{difference(s, a[0], b[0]), high});
}

Term high_product(Selection& s, Value value, Type type) {
  Term a = s.word(s.operand(value, 0));
  const Term b = s.word(s.operand(value, 1));
  if (literal_of(a)) a = s.in_lanes(a);
  // Gen7 takes the low half for itself.
  const Term low_half =
      s.generation() == Generation::kGen7 ? as(type, b) : as(Type::kUW, part_of(b, Type::kUW));
  const std::array operands = {as(type, a), low_half, as(type, b)};
  const Term result = s.builder().new_value(s.shape_for(operands));
  s.emit(Op::kMacro, Macro{Macro::Kind::kHighProduct}.bits(), {as(type, result)}, operands);
  return result;
}

Term word_only(Selection& s, Value value) {
  if (s.function.type(value).element() != ir::kI32) refuse_operation(s, value);
  const auto on_words = [&](Alu alu, Type type) {
    Sources sources;
    for (const Value operand : s.function.operands(value)) {
      sources.push_back(as(type, s.word(operand)));
    }
    return s.compute(alu, type, sources);
  };
  const auto divide = [&](Math function, Type type) {
    return on_words({.opcode = Opcode::kMath, .math = function}, type);
  };
  switch (s.op(value)) {
    case ir::Op::kUmin: return on_words({Opcode::kSel, Condition::kLess}, Type::kUD);
    case ir::Op::kSmin: return on_words({Opcode::kSel, Condition::kLess}, Type::kD);
    case ir::Op::kUmax: return on_words({Opcode::kSel, Condition::kGreaterOrEqual}, Type::kUD);
    case ir::Op::kSmax: return on_words({Opcode::kSel, Condition::kGreaterOrEqual}, Type::kD);
    case ir::Op::kUdiv: return divide(Math::kQuotient, Type::kUD);
    case ir::Op::kSdiv: return divide(Math::kQuotient, Type::kD);
    case ir::Op::kUrem: return divide(Math::kRemainder, Type::kUD);
    case ir::Op::kSrem: return divide(Math::kRemainder, Type::kD);
    case ir::Op::kUmulHigh: return high_product(s, value, Type::kUD);
    case ir::Op::kSmulHigh: return high_product(s, value, Type::kD);
    case ir::Op::kBitCount: return on_words({Opcode::kCbit}, Type::kUD);
    case ir::Op::kBitReverse: return on_words({Opcode::kBfrev}, Type::kUD);
    case ir::Op::kFindLsb: return on_words({Opcode::kFbl}, Type::kUD);
    case ir::Op::kFindMsb: return difference(s, literal(31), on_words({Opcode::kLzd}, Type::kUD));
    case ir::Op::kIabs: {
      const Term word = s.word(s.operand(value, 0));
      if (literal_of(word))
        return literal(static_cast<int32_t>(word.bits) < 0 ? 0 - word.bits : word.bits);
      View view = view_of(as(Type::kD, word));
      view.absolute = true;
      return s.resolved(viewed(word, view));
    }
    default: refuse_operation(s, value);
  }
}

void select_resize(Selection& s, Value value) {
  const Value from = s.operand(value, 0);
  const unsigned bits = s.function.type(from).bits();
  if (bits == 64) refuse_operation(s, value);
  if (s.function.type(value).bits() <= bits) return s.alias(value, from);
  const Type extension = s.op(value) == ir::Op::kSresize ? Type::kD : Type::kUD;
  s.define(value, s.low_part(from, narrow_type(bits, extension)));
}

Term shift(Selection& s, Value value) {
  if (s.function.type(value).element() != ir::kI32) refuse_operation(s, value);
  const Value shifted = s.operand(value, 0);
  Term count = s.word(s.operand(value, 1));
  if (literal_of(count)) count.bits %= 32;
  if (s.op(value) == ir::Op::kSshr) {
    return s.compute(Opcode::kAsr, Type::kD, {as(Type::kD, s.word(shifted)), count});
  }
  return s.compute(s.op(value) == ir::Op::kShl ? Opcode::kShl : Opcode::kShr, Type::kUD,
                   {integer_source(s, shifted, Type::kUD), count});
}

std::optional<Term> rotation(Selection& s, Value value) {
  if (s.generation() != Generation::kGen12 || s.op(value) == ir::Op::kIand) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Value left = s.operand(value, side);
    const Value right = s.operand(value, 1 - side);
    const auto up = shift_count(s, left, ir::Op::kShl);
    const auto down = shift_count(s, right, ir::Op::kUshr);
    if (up && down && *up + *down == 32 && s.operand(left, 0) == s.operand(right, 0)) {
      return s.compute(Opcode::kRor, Type::kUD, {s.word(s.operand(left, 0)), literal(*down)});
    }
  }
  return std::nullopt;
}

Term combination(Selection& s, Value value, Opcode opcode) {
  if (const auto rotated = rotation(s, value)) return *rotated;
  return s.compute(
      opcode, Type::kUD,
      {logic_source(s, {s.operand(value, 0)}), logic_source(s, {s.operand(value, 1)})});
}

}  // namespace

std::array<Term, 2> add_wide(Selection& s, const std::array<Term, 2>& a,
                             const std::array<Term, 2>& b) {
  const Term low = s.add(a[0], b[0]);
  const Term carry = is_below(s, low, is_uniform(a[0]) ? a[0] : b[0]);
  return {low, difference(s, s.add(a[1], b[1]), carry)};
}

Term integer_source(const Selection& s, Value value, Type type) {
  const Term part = s.narrowest(value);
  const bool is_narrow = size_of(type_of(part)) < kWordBytes;
  if (is_narrow && (type == Type::kD || !is_signed_integer(type_of(part)))) return part;
  return as(type, s.word(value));
}

Term logic_source(const Selection& s, Truth bits) {
  const Truth inner =
      s.generation() == Generation::kGen7 ? Truth{bits.value} : s.truth_of(bits.value);
  if (inner.inverted == bits.inverted) return integer_source(s, inner.value, Type::kUD);
  const Term word = s.word(inner.value);
  return literal_of(word) ? literal(~word.bits) : negated(word);
}

void select_logic(Selection& s, Value value) {
  if (!s.is_one_word(value)) refuse_operation(s, value);
  const ir::Op op = s.op(value);
  const bool may_extract = op == ir::Op::kIand || op == ir::Op::kUshr || op == ir::Op::kSshr;
  if (const auto part = may_extract ? extracted_part(s, value) : std::nullopt) {
    return s.define(value, *part);
  }
  switch (op) {
    case ir::Op::kIand: return s.define(value, combination(s, value, Opcode::kAnd));
    case ir::Op::kIor: return s.define(value, combination(s, value, Opcode::kOr));
    case ir::Op::kIxor: return s.define(value, combination(s, value, Opcode::kXor));
    case ir::Op::kInot:
      if (select_opposite_comparison(s, value)) return;
      return s.define(value, s.compute(Opcode::kNot, Type::kUD, {s.word(s.operand(value, 0))}));
    default: return s.define(value, shift(s, value));
  }
}

void select_integer(Selection& s, Value value) {
  const ir::Op op = s.op(value);
  const ir::Type type = s.function.type(value);
  if (type == ir::kI64 && (op == ir::Op::kIadd || op == ir::Op::kIsub)) {
    return select_wide_sum(s, value);
  }
  if (!s.is_one_word(value)) refuse_operation(s, value);
  const Value a = s.function.operands(value).front();
  const Value b = s.function.operands(value).back();
  switch (op) {
    case ir::Op::kIadd: return s.define(value, sum(s, a, b));
    case ir::Op::kIsub: return s.define(value, difference(s, addend(s, a), s.word(b)));
    case ir::Op::kImul: return s.define(value, s.multiply(factor(s, a), factor(s, b)));
    case ir::Op::kUresize:
    case ir::Op::kSresize: return select_resize(s, value);
    default: return s.define(value, word_only(s, value));
  }
}

}  // namespace kiln::intel::codegen
