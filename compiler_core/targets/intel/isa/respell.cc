#include "compiler_core/targets/intel/isa/respell.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler_core/targets/intel/isa/encoding.h"
#include "compiler_core/targets/intel/isa/rules.h"
#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {
namespace {

// The types of the destination, src0 and src1 that the tables favour.
constexpr std::array<std::array<Type, 3>, 4> kFavouredTypes = {{{Type::kD, Type::kD, Type::kD},
                                                                {Type::kUD, Type::kUD, Type::kUD},
                                                                {Type::kF, Type::kF, Type::kF},
                                                                {Type::kD, Type::kD, Type::kW}}};

// What an operand's type tells the instruction.
enum class Meaning : uint8_t { kValue, kIntegerBits, kAnyBits };

bool touches_accumulator(const Instruction& instruction) {
  return instruction.write_accumulator || is_accumulator(instruction.destination) ||
         info(instruction.opcode).has(OpcodeInfo::kReadsAccumulator) ||
         std::ranges::any_of(instruction.sources, is_accumulator);
}

void use_common_region(Operand& source, unsigned channels) {
  if (!source.is_general() || !source.region.is_linear() || size_of(source.type) == 8) return;
  const auto step = static_cast<uint8_t>(source.region.step());
  const uint8_t row = std::min(channels, 8U);
  source.region = step == 1 ? Region{row, row, 1} : Region{step, 1, 0};
}

// Clears what has no effect.
void simplify(Instruction& instruction) {
  const OpcodeInfo& opcode = info(instruction.opcode);
  const bool writes_flag =
      instruction.condition != Condition::kNone && !opcode.has(OpcodeInfo::kSelects);
  if (instruction.predicate == Predicate::kNone && !writes_flag) {
    instruction.flag = Flag::k00;
    const auto is_plain = [](const Operand& source) {
      return source.is_null() || source.is_general() || source.is_immediate();
    };
    if (instruction.no_mask && !touches_accumulator(instruction) &&
        std::ranges::all_of(instruction.sources, is_plain))
      instruction.channel_offset = 0;
  }
  for (Operand& source : instruction.sources) use_common_region(source, instruction.channels);
}

// For the destination, src0 and src1.
std::array<Meaning, 3> meanings(const Instruction& instruction) {
  using enum Meaning;
  constexpr std::array kAllValues = {kValue, kValue, kValue};
  constexpr std::array kAllBits = {kIntegerBits, kIntegerBits, kIntegerBits};
  const auto& [a, b, unused] = instruction.sources;
  const Type result = instruction.destination.type;
  const Condition condition = instruction.condition;
  if (instruction.saturate || a.absolute || b.absolute || size_of(result) != 4) return kAllValues;
  // The hardware keeps every bit in a move that converts and modifies nothing, even of a float.
  if (instruction.opcode == Opcode::kMov && condition == Condition::kNone && !a.negate &&
      (a.type == result || (is_dword_integer(a.type) && is_dword_integer(result))))
    return {kAnyBits, kAnyBits, kAnyBits};
  if (!is_dword_integer(result) || !is_dword_integer(a.type)) return kAllValues;
  const bool equality = condition == Condition::kEqual || condition == Condition::kNotEqual;
  switch (instruction.opcode) {
    case Opcode::kCmp: {
      const bool alike = a.type == b.type && !a.negate && !b.negate;
      return equality && alike ? kAllBits : std::array{kIntegerBits, kValue, kValue};
    }
    case Opcode::kNot:
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor: return equality || condition == Condition::kNone ? kAllBits : kAllValues;
    case Opcode::kSel:
    case Opcode::kAdd:
    case Opcode::kMul:
    case Opcode::kShl: return condition == Condition::kNone ? kAllBits : kAllValues;
    case Opcode::kShr:
    case Opcode::kAsr:
      if (condition == Condition::kNone) return {kIntegerBits, kValue, kIntegerBits};
      return kAllValues;
    default: return kAllValues;
  }
}

int64_t integer_value(const Operand& immediate) {
  if (!is_signed_integer(immediate.type)) return static_cast<int64_t>(immediate.bits);
  return sign_extend(static_cast<uint32_t>(immediate.bits), 8 * size_of(immediate.type));
}

bool retype(Operand& operand, Type type, Meaning meaning) {
  if (operand.type == type) return true;
  // An architecture register takes only some types.
  if (operand.is_architectural() && !operand.is_null()) return false;
  if (meaning == Meaning::kAnyBits && size_of(type) == 4) {
    operand.type = type;
    return true;
  }
  if (is_float(type) || is_float(operand.type)) return false;
  if (!operand.is_immediate()) {
    if (meaning == Meaning::kValue || !is_dword_integer(type) || !is_dword_integer(operand.type))
      return false;
    operand.type = type;
    return true;
  }
  if (is_packed_vector(operand.type) || size_of(operand.type) == 8) return false;
  const int64_t value = integer_value(operand);
  operand = Operand::immediate(type, value);
  const int64_t now = integer_value(operand);
  return meaning == Meaning::kValue ? now == value
                                    : static_cast<uint32_t>(now) == static_cast<uint32_t>(value);
}

std::optional<uint64_t> compact_if_legal(const Instruction& instruction, Generation generation) {
  const auto word = compact(encode(instruction, generation), generation);
  return word && !broken_rule(instruction, generation) ? word : std::nullopt;
}

std::optional<uint64_t> compact_retyped(const Instruction& instruction, Generation generation) {
  if (const auto word = compact_if_legal(instruction, generation)) return word;
  const unsigned count = source_count(instruction);
  if (count > 2 || touches_accumulator(instruction)) return std::nullopt;
  // Gen7 reads only the low word of the second factor.
  if (generation == Generation::kGen7 && instruction.opcode == Opcode::kMul) return std::nullopt;
  const std::array<Meaning, 3> meaning = meanings(instruction);
  for (const auto& types : kFavouredTypes) {
    Instruction other = instruction;
    if (retype(other.destination, types[0], meaning[0]) &&
        retype(other.sources[0], types[1], meaning[1]) &&
        (count == 1 || retype(other.sources[1], types[2], meaning[2])) && other != instruction) {
      if (const auto word = compact_if_legal(other, generation)) return word;
    }
  }
  return std::nullopt;
}

// Exchanges the last two sources, if their order does not matter and may matter to the tables.
bool commute(Instruction& instruction) {
  const unsigned count = source_count(instruction);
  if (!info(instruction.opcode).has(OpcodeInfo::kCommutes) || touches_accumulator(instruction))
    return false;
  Operand& a = instruction.sources[count - 2];
  Operand& b = instruction.sources[count - 1];
  if (!a.is_general() || !b.is_general() || a.type != b.type) return false;
  std::swap(a, b);
  return a.region != b.region || a.offset != b.offset || a.negate != b.negate;
}

}  // namespace

std::optional<uint64_t> compact_respelled(const Instruction& instruction, Generation generation) {
  if (!info(instruction.opcode).is_alu() || instruction.align16) return std::nullopt;
  Instruction other = instruction;
  simplify(other);
  if (const auto word = compact_retyped(other, generation)) return word;
  return commute(other) ? compact_retyped(other, generation) : std::nullopt;
}

}  // namespace kiln::intel
