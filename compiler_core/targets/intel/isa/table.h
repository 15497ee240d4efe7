// What opcodes.def says of each opcode.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel {

enum class Layout : uint8_t {
  kBare,
  kSync,  // One source and no destination.
  kUnary,
  kBinary,
  kTernary,
  kSend,
  kJump,      // JIP.
  kTwoJumps,  // JIP and UIP.
};

struct OpcodeInfo {
  enum Trait : uint16_t {
    kModifiers = 1 << 0,  // Its sources can be negated, and made absolute.
    kSaturates = 1 << 1,
    kConditional = 1 << 2,
    kIntegers = 1 << 3,  // Only.
    kFloats = 1 << 4,    // Only.
    kInverts = 1 << 5,   // After Gen7, to negate a source is to invert its bits.
    kSelects = 1 << 6,   // Its condition chooses a source, and writes no flag.
    kReadsAccumulator = 1 << 7,
    kWritesAccumulator = 1 << 8,
    kBranchControl = 1 << 9,
    kCommutes = 1 << 10,  // Its last two sources, if they have one type.
    kDots = 1 << 11,
    kArithmetic = kModifiers | kSaturates | kConditional,
    kLogic = kInverts | kConditional | kIntegers,
  };
  static constexpr uint8_t kNo = 0xFF;

  std::string_view mnemonic;
  uint8_t gen7;
  uint8_t gen9;
  uint8_t gen12;
  Layout layout;
  uint16_t traits;

  constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
  constexpr uint8_t number(Generation generation) const {
    if (generation == Generation::kGen7) return gen7;
    return generation == Generation::kGen9 ? gen9 : gen12;
  }
  constexpr bool exists_on(Generation generation) const { return number(generation) != kNo; }
  constexpr bool is_alu() const { return layout >= Layout::kUnary && layout <= Layout::kTernary; }
  constexpr bool is_branch() const { return layout >= Layout::kJump; }
};

inline constexpr auto kOpcodes = [] {
  using enum OpcodeInfo::Trait;
  constexpr uint8_t kNo = OpcodeInfo::kNo;
  return std::to_array<OpcodeInfo>({
#define KILN_INTEL_OP(enumerator, mnemonic, gen7, gen9, gen12, layout, traits) \
  {mnemonic, gen7, gen9, gen12, Layout::layout, traits},
#include "compiler_core/targets/intel/isa/opcodes.def"
  });
}();

constexpr const OpcodeInfo& info(Opcode opcode) { return kOpcodes[static_cast<size_t>(opcode)]; }

constexpr unsigned source_count(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kMath) return instruction.math >= Math::kDivide ? 2 : 1;
  switch (info(instruction.opcode).layout) {
    case Layout::kSync:
    case Layout::kUnary: return 1;
    case Layout::kBinary:
    case Layout::kSend: return 2;
    case Layout::kTernary: return 3;
    default: return 0;
  }
}

constexpr bool has_destination(const Instruction& instruction) {
  return info(instruction.opcode).is_alu() || instruction.is_send();
}

constexpr bool is_dword_integer(Type type) { return type == Type::kD || type == Type::kUD; }
constexpr bool is_accumulator(const Operand& operand) { return operand.file == File::kAccumulator; }

// How many bits of the flag may decide each channel.
constexpr unsigned group_size(Predicate predicate) {
  if (predicate >= Predicate::kX) return 4;
  return predicate < Predicate::kAny2 ? 1 : 1U << (static_cast<unsigned>(predicate) / 2 - 1);
}

// Calls `visit` with the JIP and the UIP, if it has them. T is Instruction, which may be const.
template <typename T, typename Visit>
constexpr void for_each_jump(T& instruction, Visit visit) {
  const Layout layout = info(instruction.opcode).layout;
  if (layout >= Layout::kJump) visit(instruction.jip);
  if (layout == Layout::kTwoJumps) visit(instruction.uip);
}

// Whether it finishes out of order on Gen12, and so takes a token.
constexpr bool is_unordered(const Instruction& instruction) {
  return instruction.is_send() || instruction.opcode == Opcode::kMath;
}

}  // namespace kiln::intel
