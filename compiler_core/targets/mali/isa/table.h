// What opcodes.def says about each instruction: its operands, its modifiers and their bits.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "compiler_core/targets/figures.h"
#include "compiler_core/targets/mali/isa/instruction.h"

namespace kiln::mali {

using gpu::Unit;
constexpr bool takes_messages(Unit unit) { return unit > Unit::kSfu; }

// A run of bits in the 64-bit word. One of width zero holds only zero.
struct Bits {
  uint8_t shift = 0;
  uint8_t width = 0;

  constexpr uint64_t mask() const { return ((uint64_t{1} << width) - 1) << shift; }
  constexpr uint32_t read(uint64_t word) const { return (word & mask()) >> shift; }
  constexpr uint64_t place(uint32_t value) const { return (uint64_t{value} << shift) & mask(); }
};

// The swizzles that an operand may have, and the code of each.
struct SwizzleField {
  Bits bits;
  std::array<std::optional<Swizzle>, 16> by_code = {Swizzle::kNone};

  constexpr std::optional<unsigned> code(Swizzle swizzle) const {
    for (unsigned code = 0; code < by_code.size(); ++code) {
      if (by_code[code] == swizzle) return code;
    }
    return std::nullopt;
  }
};

struct SourceForm {
  Bits bits;
  Bits abs;
  Bits neg;
  Bits invert;
  uint8_t words = 1;
  SwizzleField swizzles;

  constexpr bool takes_abs_neg() const { return neg.width != 0; }
  constexpr bool takes_invert() const { return invert.width != 0; }
  // A source that picks one lane, such as a shift amount, does not take Swizzle::kNone.
  constexpr bool takes(Swizzle swizzle) const { return swizzles.code(swizzle).has_value(); }
  // Whether the swizzle and modifiers of `source` can all be encoded here.
  constexpr bool takes(Source source) const {
    return takes(source.swizzle) && (takes_abs_neg() || !(source.abs || source.neg)) &&
           (takes_invert() || !source.invert);
  }
};

// How many registers a destination or a staging operand has. The first four are their own value.
enum class Count : uint8_t { kZero, kOne, kTwo, kThree, kOfType, kOfVector, kOfChannels, kAny };

struct RegistersForm {
  Count count = Count::kZero;
  Bits first;
  Bits count_bits;
  uint8_t count_bias = 0;  // What the count is more than its bits.
};

// A modifier, flag or immediate, in its place in one instruction.
struct Field {
  enum class Kind : uint8_t { kModifier, kFlag, kLoadedPart, kImmediate, kSignedImmediate, kTable };

  Kind kind = Kind::kModifier;
  Bits bits;
  Modifier modifier{};
  Flag flag{};
  uint16_t valid_codes = 0;  // A modifier's, as a mask.
  bool printed = true;
  const char* label = "";  // An immediate's.

  int32_t value_in(const Instruction& instruction) const;
  void set_in(Instruction& instruction, int32_t value) const;
  bool holds(int64_t value) const;
};

// One member of a family.
struct Form {
  Opcode opcode{};
  Type type{};
  Unit unit{};
  bool commutes = false;  // The first two sources may change places.
  uint8_t source_count = 0;
  uint8_t field_count = 0;
  std::string_view name;
  uint64_t fixed_bits = 0;
  uint64_t fixed_mask = 0;  // Every bit that is no operand, field, flow or FAU page.
  RegistersForm destination;
  RegistersForm staging;
  SwizzleField written_parts;
  std::array<SourceForm, kMaxSources> source_storage;
  std::array<Field, 13> field_storage;

  constexpr std::span<const SourceForm> sources() const {
    return {source_storage.data(), source_count};
  }
  constexpr std::span<const Field> fields() const { return {field_storage.data(), field_count}; }

  constexpr bool is_message() const { return takes_messages(unit); }
  bool takes(Modifier modifier) const;
  bool takes(Flag flag) const;
  // Whether the instruction has an immediate that can hold `value`.
  bool takes_immediate(int64_t value) const;
};

inline constexpr Bits kOpcodeBits = {48, 9};
inline constexpr Bits kFauPageBits = {57, 2};
inline constexpr Bits kFlowBits = {59, 4};

std::span<const Form> all_forms();
// Null if the family has no member of that type.
const Form* find_form(Opcode opcode, Type type);
// For an instruction that must exist: anything else is an internal error.
const Form& form_of(Opcode opcode, Type type);
inline const Form& form_of(const Instruction& instruction) {
  return form_of(instruction.opcode, instruction.type);
}

// The counts that the type and modifiers call for. Empty where the program chooses, as for a
// texture's coordinates.
std::optional<unsigned> count_in(Count count, const Instruction& instruction);
std::optional<unsigned> destination_count(const Instruction& instruction);
std::optional<unsigned> staging_count(const Instruction& instruction);
// How many registers or FAU words a source covers.
unsigned source_words(const Instruction& instruction, unsigned source);
// Masks of registers. What is read includes the staging registers.
uint64_t registers_read(const Instruction& instruction);
inline uint64_t registers_written(const Instruction& instruction) {
  return instruction.destination.mask();
}

// The bytes that a load, store or atomic of this type moves, and the type that moves so many.
unsigned access_bytes(Type type);
std::optional<Type> access_type(unsigned bytes);

}  // namespace kiln::mali
