#include "compiler_core/targets/mali/bifrost/encoding.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler_core/targets/mali/isa/spelling.h"

namespace kiln::mali::bifrost {
namespace {

using Kind = Property::Kind;

constexpr size_t kMostFields = 12;

uint32_t deposit(unsigned code, uint32_t mask) {
  uint32_t bits = 0;
  for (; code != 0; code >>= 1U, mask &= mask - 1) bits |= (code & 1U) << std::countr_zero(mask);
  return bits;
}

// Gives the property's value, and puts another in its place.
int32_t exchange(Instruction& instruction, Property property, int32_t value) {
  const auto swap = [&]<typename T>(T& place) {
    return static_cast<int32_t>(std::exchange(place, static_cast<T>(value)));
  };
  Source& source = instruction.sources[property.index % kMaxSources];
  bool was_set = false;
  switch (property.kind) {
    case Kind::kModifier: return swap(instruction.modifiers[property.index]);
    case Kind::kWrittenPart: return swap(instruction.written_part);
    case Kind::kImmediate: return swap(instruction.immediate);
    case Kind::kTable: return swap(instruction.table);
    case Kind::kSwizzle: return swap(source.swizzle);
    case Kind::kDescends: break;
    case Kind::kFlag:
      was_set = instruction.has(static_cast<Flag>(property.index));
      instruction.flags ^= (was_set == (value != 0) ? 0U : 1U) << property.index;
      break;
    case Kind::kAbs:
      was_set = source.abs;
      source.abs = value != 0;
      break;
    case Kind::kNeg:
      was_set = source.neg;
      source.neg = value != 0;
      break;
    case Kind::kInvert:
      was_set = source.invert;
      source.invert = value != 0;
      break;
  }
  return was_set ? 1 : 0;
}

int32_t default_of(Property property) {
  return property.kind == Kind::kModifier ? kDefaultModifiers[property.index] : 0;
}

bool says_nothing(const Instruction& instruction, unsigned source_count) {
  for (unsigned i = 0; i < kMaxSources; ++i) {
    const Source source = instruction.sources[i];
    if ((source.kind != Source::Kind::kNone) != (i < source_count) ||
        source.swizzle != Swizzle::kNone || source.abs || source.neg || source.invert) {
      return false;
    }
  }
  return instruction.modifiers == kDefaultModifiers && instruction.flags == 0 &&
         instruction.immediate == 0 && instruction.table == 0 &&
         instruction.written_part == Swizzle::kNone;
}

// Each field takes its property out of `rest`, and leaves the codes that would say it.
std::optional<uint32_t> bits_of(Instruction rest, const Encoding& encoding, Order order) {
  std::array<uint32_t, kMostFields> codes;
  codes.fill(~0U);
  for (const Field& field : encoding.fields) {
    const Property property = field.property;
    const int32_t value = property.kind == Kind::kDescends
                              ? static_cast<int32_t>(order)
                              : exchange(rest, property, default_of(property));
    uint32_t matching = 0;
    for (unsigned code = 0; code < field.code_count; ++code) {
      matching |= (field.values[code] == value && value != Field::kReserved ? 1U : 0U) << code;
    }
    codes[field.group] &= matching;
    if (codes[field.group] == 0) return std::nullopt;
  }
  if (!says_nothing(rest, encoding.source_count)) return std::nullopt;
  uint32_t bits = encoding.fixed_bits;
  for (const Field& field : encoding.fields) {
    bits |= deposit(std::countr_zero(codes[field.group]), field.mask);
  }
  return bits;
}

std::optional<Decoded> decode_as(uint32_t bits, const Encoding& encoding) {
  uint32_t selectors = encoding.target_shift ? 7U << *encoding.target_shift : 0;
  for (const SourceSlot& slot : encoding.sources) selectors |= slot.shift ? 7U << *slot.shift : 0;
  if ((bits & 7U) > (bits >> 3U & 7U)) bits |= 1U << kDescendsBit;

  Decoded decoded{{&encoding, bits & ~selectors}, Instruction(encoding.opcode, encoding.type)};
  for (const Field& field : encoding.fields) {
    const unsigned code = field.code_in(bits);
    if (code >= field.code_count || field.values[code] == Field::kReserved) return std::nullopt;
    exchange(decoded.instruction, field.property, field.values[code]);
  }
  return decoded;
}

Condition mirrored(Condition condition) {
  switch (condition) {
    case Condition::kGt: return Condition::kLt;
    case Condition::kGe: return Condition::kLe;
    case Condition::kLt: return Condition::kGt;
    case Condition::kLe: return Condition::kGe;
    default: return condition;
  }
}

}  // namespace

unsigned Field::code_in(uint32_t bits) const {
  unsigned code = 0;
  for (uint32_t left = mask, place = 0; left != 0; left &= left - 1, ++place) {
    code |= (bits >> std::countr_zero(left) & 1U) << place;
  }
  return code;
}

Encoded encode(const Instruction& instruction, Pipe pipe, Order order) {
  for (const Encoding* encoding : encodings_of(instruction.opcode, instruction.type)) {
    if (encoding->pipe != pipe) continue;
    if (const auto bits = bits_of(instruction, *encoding, order)) return {encoding, *bits};
  }
  return {};
}

bool is_encodable(const Instruction& instruction) {
  return encode(instruction, Pipe::kFma) || encode(instruction, Pipe::kAdd);
}

std::optional<Decoded> decode(uint32_t bits, Pipe pipe) {
  for (const Encoding& encoding : all_encodings()) {
    if (encoding.pipe != pipe || (bits & encoding.fixed_mask) != encoding.fixed_bits) continue;
    if (const auto decoded = decode_as(bits, encoding)) return decoded;
  }
  return std::nullopt;
}

std::optional<Instruction> commuted(Instruction instruction) {
  const Form* form = find_form(instruction.opcode, instruction.type);
  if (form == nullptr || !(form->commutes || form->takes(Modifier::kCondition)))
    return std::nullopt;
  auto& [a, b, c, d] = instruction.sources;
  std::swap(a, b);
  // The sign of a product is kept with its second factor.
  if (instruction.opcode == Opcode::kFma) {
    b.neg = a.neg != b.neg;
    a.neg = false;
  }
  return instruction.with(mirrored(instruction.get<Condition>()));
}

Message message_of(const Encoding& encoding, const Instruction& instruction) {
  constexpr int32_t kDepth = 3;
  if (instruction.get<Segment>() == Segment::kUniform) return Message::kAttribute;
  const bool reads_depth =
      instruction.opcode == Opcode::kLdVarSpecial && instruction.immediate == kDepth;
  return reads_depth ? Message::kDepthStencil : encoding.message;
}

std::string_view text_of(const Field& field, unsigned code) {
  const std::string_view word = spelling(field.words, code).value_or("");
  return word.substr(0, word.find('='));
}

}  // namespace kiln::mali::bifrost
