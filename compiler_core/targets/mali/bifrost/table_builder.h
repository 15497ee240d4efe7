// The words in which instructions.cc is written.
//
// A field is given as a list with a word for each code. `-` is reserved and `_` is the default,
// which prints as nothing. Other words are Valhall's names for modifiers and swizzles, or anything
// for a flag that is set. `a=b` prints as a and means b.

#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler_core/targets/mali/bifrost/encoding.h"

namespace kiln::mali::bifrost {

// Lanes that a source may name.
inline constexpr std::string_view kHalf = "=h0 h1";
inline constexpr std::string_view kByte = "=b0 b1 b2 b3";
inline constexpr std::string_view kWidened = "- _ h0 h1";

// Where a field lies: from one bit, as wide as its list needs, or at the bits of a mask.
struct At {
  At(unsigned first_bit) : shift(first_bit) {}
  static At bits(std::initializer_list<unsigned> numbers);

  unsigned shift = 0;
  uint32_t mask = 0;
};

// One instruction. Its fields print in the order in which they are given.
class Line {
 public:
  Line(std::string_view name, Opcode opcode, Type type);

  Line& fma(uint32_t fixed_bits);
  Line& add(uint32_t fixed_bits);
  Line& suffix(std::string_view text);

  // The selector of each source, in the order of the instruction's sources.
  Line& from(std::initializer_list<uint8_t> shifts);
  Line& unnamed_source();
  Line& zero_operand(uint8_t shift);
  Line& branches();
  Line& never(Selector selector, std::initializer_list<unsigned> sources);
  Line& from_register(unsigned source);
  Line& swizzles_late(std::initializer_list<unsigned> sources);

  Line& no_result();
  Line& ends_clause();
  // A message has no result but for its staging registers, unless also_result() follows.
  Line& sends(Message message, Count staged, Count returned);
  Line& also_result();

  template <ModifierValue T>
  Line& modifier(At at, std::string_view words) {
    return field({Property::Kind::kModifier, static_cast<uint8_t>(modifier_of(T{}))}, at, words);
  }
  Line& flag(Flag which, At at, std::string_view words);
  Line& swizzle(uint8_t source, At at, std::string_view words);
  Line& abs(uint8_t source, At at, std::string_view words = "_ abs");
  Line& neg(uint8_t source, At at, std::string_view words = "_ neg");
  Line& invert(uint8_t source, At at, std::string_view words);
  Line& field(Property property, At at, std::string_view words);
  // One that is below `limit`.
  Line& number(Property::Kind kind, std::string_view label, unsigned shift, unsigned limit);

  // Appends an encoding for each pipe that has the instruction.
  void finish(std::vector<Encoding>& encodings) const;

 private:
  Field& add_field(Property property, At at, unsigned code_count);

  Encoding encoding_;
  std::optional<uint32_t> fma_bits_;
  std::optional<uint32_t> add_bits_;
};

class Lines {
 public:
  Line& operator()(std::string_view name, Opcode opcode, Type type = Type::kNone) {
    return lines_.emplace_back(name, opcode, type);
  }
  std::vector<Encoding> finish() const;

 private:
  std::deque<Line> lines_;
};

// messages.cc
void add_messages(Lines& lines);

}  // namespace kiln::mali::bifrost
