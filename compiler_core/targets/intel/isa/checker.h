// What the files of rules share.
//
// The rules are those of the Programmer's Reference Manuals for Haswell, Skylake and Tiger Lake
// ("Register Region Restrictions", and each instruction's page), as Mesa's validator and iga64
// apply them.

#pragma once

#include <algorithm>
#include <span>

#include "compiler_core/targets/intel/isa/table.h"

namespace kiln::intel {

// Keeps the first rule that is broken.
class Checker {
 public:
  Checker(const Instruction& instruction, Generation generation)
      : instruction_(instruction),
        opcode_(info(instruction.opcode)),
        result_(instruction.destination),
        sources_(std::span(instruction.sources).first(source_count(instruction))),
        channels_(instruction.channels),
        generation_(generation),
        gen7_(generation == Generation::kGen7),
        gen12_(generation == Generation::kGen12) {}

 protected:
  void require(bool condition, const char* rule) {
    if (!condition && broken_ == nullptr) broken_ = rule;
  }
  void forbid(bool condition, const char* rule) { require(!condition, rule); }

  bool is(Opcode opcode) const { return instruction_.opcode == opcode; }
  bool predicated() const { return instruction_.predicate != Predicate::kNone; }
  bool conditional() const { return instruction_.condition != Condition::kNone; }
  bool any_source(auto test) const { return std::ranges::any_of(sources_, test); }

  static bool is_zero_or_power_of_two(unsigned value, unsigned most) {
    return value <= most && (value & (value - 1)) == 0;
  }
  static bool has_modifier(const Operand& operand) { return operand.negate || operand.absolute; }

  const Instruction& instruction_;
  const OpcodeInfo& opcode_;
  const Operand& result_;
  std::span<const Operand> sources_;
  unsigned channels_;
  Generation generation_;
  bool gen7_;
  bool gen12_;
  const char* broken_ = nullptr;
};

// For an instruction of one to three sources whose execution size is right. Null if it keeps them.
const char* broken_alu_rule(const Instruction& instruction, Generation generation);

}  // namespace kiln::intel
