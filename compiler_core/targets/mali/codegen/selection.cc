#include "compiler_core/targets/mali/codegen/selection.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/support/refusal.h"

namespace kiln::mali::codegen {
namespace {

unsigned piece_bits(ir::Type type) {
  return type.scalar() == ir::Scalar::kBool ? 32 : std::min(type.bits(), 32U);
}
unsigned piece_count(ir::Type type) { return type.components() * (type.bits() == 64 ? 2 : 1); }

std::optional<uint32_t> pack_literals(std::span<const Piece> parts, unsigned bits) {
  uint32_t packed = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto part = literal_of(parts[i].word);
    if (!part) return std::nullopt;
    packed |= (*part & ((1U << bits) - 1)) << (i * bits);
  }
  return packed;
}

bool is_packed(std::span<const Piece> parts, unsigned bits) {
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!same_word(parts[i].word, parts[0].word) || parts[i].byte != i * bits / 8) return false;
  }
  return true;
}

}  // namespace

Piece::Piece(Operand whole, unsigned first_byte) : word(whole), byte(first_byte) {
  if (byte != 0 && is(word, FastKind::kLiteral)) {
    word.bits >>= 8 * byte;
    byte = 0;
  }
}

unsigned word_count(ir::Type type) { return (piece_count(type) * piece_bits(type) + 31) / 32; }

void refuse_operation(const Selection& s, Value value) {
  refuse_unsupported(absl::StrCat("the operation ", std::string(name_of(s.op(value))), " on ",
                                  name_of(s.function.type(value)), ", on Mali"));
}

Selection::Selection(const Subject& subject, const ir::Function& program, Behaviour& noted)
    : Subject(subject),
      Patterns(program),
      Emitter(subject.machine.family(), function.size()),
      behaviour(noted),
      places_(function) {
  pieces_.reserve(2 * function.size());
}

void Selection::define(Value value, const Pieces& pieces) {
  places_[value] = {static_cast<uint32_t>(pieces_.size()), static_cast<uint32_t>(pieces.size())};
  pieces_.insert(pieces_.end(), pieces.begin(), pieces.end());
}

void Selection::define_packed(Value value, std::span<const Operand> words) {
  const ir::Type type = function.type(value);
  places_[value] = {static_cast<uint32_t>(pieces_.size()), piece_count(type)};
  for (unsigned i = 0; i < piece_count(type); ++i) {
    const unsigned byte = i * piece_bits(type) / 8;
    pieces_.emplace_back(byte / 4 < words.size() ? words[byte / 4] : literal(0), byte % 4);
  }
}

void Selection::define_packed(Value value, const Operand& vector) {
  Words words;
  for (unsigned i = 0; i < vector.size; ++i) {
    words.push_back(vector.is_value() ? vector.part(i) : vector);
  }
  define_packed(value, words);
}

std::span<const Piece> Selection::pieces(Value value) const {
  return std::span(pieces_).subspan(places_[value].first, places_[value].count);
}

Words Selection::packed(Value value) {
  const unsigned bits = piece_bits(function.type(value));
  Words words;
  for (auto rest = pieces(value); !rest.empty();) {
    const size_t count = std::min<size_t>(32 / bits, rest.size());
    words.push_back(pack(rest.first(count), bits));
    rest = rest.subspan(count);
  }
  return words;
}

Operand Selection::word(Value value) {
  return pack(pieces(value), piece_bits(function.type(value)));
}

Operand Selection::pack(std::span<const Piece> parts, unsigned bits) {
  if (is_packed(parts, bits)) return parts[0].word;
  if (const auto constant = pack_literals(parts, bits)) return literal(*constant);
  const auto lane = [&](size_t i) {
    const Piece part = i < parts.size() ? parts[i] : literal(0);
    return Input(part.word, bits == 16 ? half_lane(part.byte) : byte_lane(part.byte));
  };
  if (bits == 16) return compute(Instruction(Opcode::kMkvec16, Type::kV2I16), {lane(0), lane(1)});
  const Operand high = parts.size() > 2 ? pack(parts.subspan(2), 8) : literal(0);
  return compute(Instruction(Opcode::kMkvec8, Type::kV2I8), {lane(0), lane(1), high});
}

Operand Selection::zero_extend(Piece part, unsigned bits) {
  if (const auto constant = literal_of(part.word)) return literal(*constant & ((1U << bits) - 1));
  const Input lane(part.word, bits == 16 ? half_lane(part.byte) : byte_lane(part.byte));
  const Operand whole =
      compute(Instruction(bits == 16 ? Opcode::kU16ToU32 : Opcode::kU8ToU32), {lane});
  extended_from_.emplace(whole.value(), lane);
  return whole;
}

Input Selection::narrowest(const Operand& whole) const {
  if (!whole.is_value()) return whole;
  const auto found = extended_from_.find(whole.value());
  return found == extended_from_.end() ? whole : found->second;
}

Operand Selection::add(const Operand& a, uint32_t b) {
  if (b == 0) return a;
  if (const auto constant = literal_of(a)) return literal(*constant + b);
  return compute(Instruction(Opcode::kIaddImm, Type::kI32).with_immediate(static_cast<int32_t>(b)),
                 {a});
}

Operand Selection::add(const Operand& a, const Operand& b) {
  if (const auto constant = literal_of(b)) return add(a, *constant);
  if (const auto constant = literal_of(a)) return add(b, *constant);
  return compute(Instruction(Opcode::kIadd, Type::kU32), {a, narrowest(b)});
}

Selection::Wide Selection::add_with_carry(const Wide& a, const Wide& b) {
  const Operand low = add(a[0], b[0]);
  const Operand high = add(a[1], b[1]);
  if (literal_of(a[0]) == 0U || literal_of(b[0]) == 0U) return {low, high};
  const auto carries = Instruction(Opcode::kIcmpOr, Type::kU32).with(Condition::kLt);
  return {low, add(high, compute(carries, {low, a[0], literal(0)}))};
}

Selection::Wide Selection::subtract_with_borrow(const Wide& a, const Wide& b) {
  const Instruction subtract(Opcode::kIsub, Type::kU32);
  const auto borrows = Instruction(Opcode::kIcmpOr, Type::kU32).with(Condition::kLt);
  return {compute(subtract, {a[0], b[0]}),
          compute(subtract,
                  {compute(subtract, {a[1], b[1]}), compute(borrows, {a[0], b[0], literal(0)})})};
}

Operand Selection::multiply(const Operand& a, uint32_t b) {
  if (b == 1) return a;
  if (const auto constant = literal_of(a)) return literal(*constant * b);
  return compute(Instruction(Opcode::kImul, Type::kI32), {narrowest(a), literal(b)});
}

Operand Selection::field(const Operand& a, unsigned shift, uint32_t mask) {
  return compute(Instruction(Opcode::kRshiftAnd, Type::kI32),
                 {a, Input(literal(shift), Swizzle::kB00), literal(mask)});
}

Operand Selection::widen_half(Piece half) {
  return compute(Instruction(Opcode::kF16ToF32), {Input(half.word, half_lane(half.byte))});
}

Operand Selection::driver_word(DriverValue value, uint32_t position) {
  return uniform({UniformSource::kDriver, static_cast<uint32_t>(value), position});
}

Operand Selection::access(Instruction instruction, const Address& address, const Extras& extras,
                          std::optional<Operand> conversion) {
  Inputs inputs = {address.base};
  if (conversion) inputs.emplace_back(*conversion);
  if (address.high) inputs.emplace_back(*address.high);
  return emit(instruction.with_immediate(address.offset).with(address.segment), inputs, extras);
}

Address Selection::address_in(const Operand& words) const {
  if (!is_bifrost()) return {words.part(0, 2)};
  return {.base = words.part(0), .high = words.part(1)};
}

}  // namespace kiln::mali::codegen
