// Constants, and operations that only rearrange bits. They say where a value's words already are,
// and seldom need an instruction.

#include <algorithm>
#include <array>

#include "compiler_core/targets/intel/codegen/macros.h"
#include "compiler_core/targets/intel/codegen/selection.h"

namespace kiln::intel::codegen {
namespace {

Type unsigned_type(unsigned bits) { return bits == 8 ? Type::kUB : Type::kUW; }

void select_constant(Selection& s, Value value) {
  const uint64_t bits = s.function[value].as<ir::Bits>().bits;
  if (s.function.type(value) == ir::kBool) return s.define(value, literal(bits == 0 ? 0 : ~0U));
  s.define(value, std::array{literal(bits), literal(bits >> 32U)});
}

// A component of a narrow vector. A half is rounded as it is packed, if that is all that it is for.
Term packed_part(const Selection& s, Value vector, unsigned position) {
  const ir::Type type = s.function.type(vector);
  // Gen7 rounds only into the lower half of a word.
  const bool may_round = s.generation() != Generation::kGen7 || position % 2 == 0;
  if (may_round && s.op(vector) == ir::Op::kVector) {
    if (const auto whole = s.unrounded(s.operand(vector, position))) return float_source(s, *whole);
  }
  return s.low_part(vector, unsigned_type(type.bits()), position);
}

Term pack(Selection& s, Value vector, unsigned first, unsigned count) {
  const unsigned bits = s.function.type(vector).bits();
  Terms parts;
  for (unsigned i = 0; i < count; ++i) parts.push_back(packed_part(s, vector, first + i));
  const auto is_zero = [](const Term& part) { return literal_of(part) == 0U; };
  if (std::all_of(parts.begin() + 1, parts.end(), is_zero)) {
    return s.low_part(vector, unsigned_type(bits), first);
  }
  const Term word = s.builder().new_value(s.shape_for(parts));
  s.emit(Op::kMacro, Macro{Macro::Kind::kPack}.bits(), {as(unsigned_type(bits), word).early()},
         parts);
  return word;
}

void select_repack(Selection& s, Value value) {
  const Value from = s.operand(value, 0);
  const unsigned from_bits = std::min(s.function.type(from).bits(), 32U);
  const unsigned to_bits = std::min(s.function.type(value).bits(), 32U);
  if (from_bits == to_bits) return s.alias(value, from);
  Terms terms;
  for (unsigned i = 0; i < word_count(s.function.type(value)); ++i) {
    if (to_bits > from_bits) {
      terms.push_back(pack(s, from, i * to_bits / from_bits, to_bits / from_bits));
    } else {
      const Term whole = s.word(from, i * to_bits / from_bits);
      terms.push_back(part_of(whole, unsigned_type(to_bits), i * to_bits % from_bits / 8));
    }
  }
  s.define(value, terms);
}

void select_swizzle(Selection& s, Value value) {
  const ir::Instr& instr = s.function[value];
  if (s.is_whole(value)) {
    Terms words;
    for (unsigned i = 0; i < instr.type.components(); ++i)
      words.push_back(s.word(s.operand(value, 0), instr.as<ir::Swizzle>()[i]));
    return s.define(value, words);
  }
  if (instr.type.is_vector()) refuse_operation(s, value);
  s.alias(value, s.operand(value, 0), instr.as<ir::Swizzle>()[0] * word_count(instr.type));
}

}  // namespace

void select_shape(Selection& s, Value value) {
  switch (s.op(value)) {
    case ir::Op::kConstant: return select_constant(s, value);
    case ir::Op::kUndef: return s.define(value, literal(0));
    case ir::Op::kVector: return s.define_vector(value);
    case ir::Op::kSwizzle: return select_swizzle(s, value);
    case ir::Op::kRepack: return select_repack(s, value);
    default: return s.alias(value, s.operand(value, 0));
  }
}

}  // namespace kiln::intel::codegen
