#include "compiler_core/targets/mali/bifrost/table_builder.h"

#include <algorithm>
#include <bit>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/isa/spelling.h"

namespace kiln::mali::bifrost {
namespace {

using Kind = Property::Kind;

constexpr uint32_t kFmaBits = (1U << 23U) - 1;
constexpr uint32_t kAddBits = (1U << 20U) - 1;

uint8_t value_of(Property property, std::string_view word, unsigned code) {
  word.remove_prefix(word.find('=') + 1);
  if (word == "_") word = "";
  switch (property.kind) {
    case Kind::kModifier: {
      const std::string_view names = spellings_of(static_cast<Modifier>(property.index));
      for (unsigned value = 0; value < code_count(names); ++value) {
        if (spelling(names, value) == word) return value;
      }
      internal_error("no modifier is spelt " + std::string(word));
    }
    case Kind::kSwizzle:
    case Kind::kWrittenPart: return std::ranges::find(kSwizzleNames, word) - kSwizzleNames.begin();
    case Kind::kImmediate: return code;
    default: return word.empty() ? 0 : 1;
  }
}

}  // namespace

At At::bits(std::initializer_list<unsigned> numbers) {
  At at(0);
  for (const unsigned number : numbers) at.mask |= 1U << number;
  return at;
}

Line::Line(std::string_view name, Opcode opcode, Type type)
    : encoding_{.name = name, .opcode = opcode, .type = type, .fixed_mask = ~0U} {}

Line& Line::fma(uint32_t fixed_bits) {
  fma_bits_ = fixed_bits;
  return *this;
}

Line& Line::add(uint32_t fixed_bits) {
  add_bits_ = fixed_bits;
  return *this;
}

Line& Line::suffix(std::string_view text) {
  encoding_.suffix = text;
  return *this;
}

Line& Line::from(std::initializer_list<uint8_t> shifts) {
  for (const uint8_t shift : shifts) {
    encoding_.sources.at(encoding_.source_count++).shift = shift;
    encoding_.fixed_mask &= ~(7U << shift);
  }
  return *this;
}

Line& Line::unnamed_source() {
  ++encoding_.source_count;
  return *this;
}

Line& Line::zero_operand(uint8_t shift) {
  encoding_.zero_shift = shift;
  return *this;
}

Line& Line::branches() {
  encoding_.target_shift = 6;
  encoding_.fixed_mask &= ~(7U << 6U);
  return no_result().ends_clause();
}

Line& Line::never(Selector selector, std::initializer_list<unsigned> sources) {
  for (const unsigned source : sources) encoding_.sources.at(source).selectors &= ~bit_of(selector);
  return *this;
}

Line& Line::from_register(unsigned source) {
  encoding_.sources.at(source).selectors = bit_of(Selector::kOwnFma) - 1;
  return *this;
}

Line& Line::swizzles_late(std::initializer_list<unsigned> sources) {
  for (const unsigned source : sources) encoding_.sources.at(source).swizzles_late = true;
  return *this;
}

Line& Line::no_result() {
  encoding_.has_result = false;
  return *this;
}

Line& Line::ends_clause() {
  encoding_.ends_clause = true;
  return *this;
}

Line& Line::sends(Message message, Count staged, Count returned) {
  encoding_.message = message;
  encoding_.staged = staged;
  encoding_.returned = returned;
  return no_result();
}

Line& Line::also_result() {
  encoding_.has_result = true;
  return *this;
}

Line& Line::flag(Flag which, At at, std::string_view words) {
  return field({Kind::kFlag, static_cast<uint8_t>(which)}, at, words);
}

Line& Line::swizzle(uint8_t source, At at, std::string_view words) {
  encoding_.sources.at(source).names_a_lane = words.starts_with('=');
  return field({Kind::kSwizzle, source}, at, words);
}

Line& Line::abs(uint8_t source, At at, std::string_view words) {
  return field({Kind::kAbs, source}, at, words);
}

Line& Line::neg(uint8_t source, At at, std::string_view words) {
  return field({Kind::kNeg, source}, at, words);
}

Line& Line::invert(uint8_t source, At at, std::string_view words) {
  return field({Kind::kInvert, source}, at, words);
}

Field& Line::add_field(Property property, At at, unsigned code_count) {
  const uint32_t mask = at.mask != 0 ? at.mask : (std::bit_ceil(code_count) - 1) << at.shift;
  std::vector<Field>& fields = encoding_.fields;
  encoding_.fixed_mask &= ~mask;
  encoding_.is_ordered |= property.kind == Kind::kDescends;
  return fields.emplace_back(Field{
      .property = property,
      .group = static_cast<uint8_t>(std::ranges::find(fields, mask, &Field::mask) - fields.begin()),
      .code_count = static_cast<uint8_t>(code_count),
      .mask = mask});
}

Line& Line::field(Property property, At at, std::string_view words) {
  Field& added = add_field(property, at, code_count(words));
  added.words = words;
  for (unsigned code = 0; code < added.code_count; ++code) {
    const std::optional<std::string_view> word = spelling(words, code);
    added.values.at(code) = word ? value_of(property, *word, code) : Field::kReserved;
  }
  return *this;
}

Line& Line::number(Kind kind, std::string_view label, unsigned shift, unsigned limit) {
  Field& added = add_field({kind}, shift, limit);
  added.words = label;
  added.is_number = true;
  for (unsigned code = 0; code < limit; ++code) added.values.at(code) = code;
  return *this;
}

void Line::finish(std::vector<Encoding>& encodings) const {
  if (fma_bits_) {
    Encoding& encoding = encodings.emplace_back(encoding_);
    encoding.pipe = Pipe::kFma;
    encoding.fixed_bits = *fma_bits_;
    encoding.fixed_mask &= kFmaBits;
    for (SourceSlot& slot : encoding.sources) {
      // The third port reaches only the later operands.
      if (slot.shift < 6) slot.selectors &= ~bit_of(Selector::kPort2);
      slot.swizzles_late = false;
    }
  }
  if (add_bits_) {
    Encoding& encoding = encodings.emplace_back(encoding_);
    encoding.pipe = Pipe::kAdd;
    encoding.fixed_bits = *add_bits_;
    encoding.fixed_mask &= kAddBits;
  }
}

std::vector<Encoding> Lines::finish() const {
  std::vector<Encoding> encodings;
  for (const Line& line : lines_) line.finish(encodings);
  return encodings;
}

}  // namespace kiln::mali::bifrost
