// Turns allocated machine instructions into hardware instructions, for one width and generation.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler_core/backend/machine.h"
#include "compiler_core/targets/intel/codegen/selected.h"
#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel::codegen {

// The lanes that one hardware instruction works on.
struct Slice {
  uint8_t first = 0;
  uint8_t lanes = 1;

  unsigned bank() const { return first / kBankLanes; }
  // How many registers a word in each lane takes.
  unsigned registers() const { return (lanes + kRegisterWords - 1) / kRegisterWords; }
  Instruction instruction(Opcode opcode) const {
    return Instruction(opcode, lanes).at_channel(first);
  }
};

// Where everything is, once the width is chosen.
struct RegisterLayout {
  unsigned width = 8;
  unsigned first_staging = 0;
  unsigned first_scalar = 0;
  unsigned bank_distance = 0;  // In SIMD32, from a unit's first bank up to its second.
  // A thread's scratch memory has the shader's variables, and then the spills from this byte on.
  uint32_t first_spill_byte = 0;
  uint32_t first_scalar_spill_byte = 0;
};

// A machine instruction after allocation. Its terms still have their values' names.
struct Step {
  Op op;
  Detail detail;
  std::span<const Term> results;
  std::span<const Term> operands;  // Without the test's.
  std::span<const Term> compared;  // Two for each comparison.
};
Step step_of(const backend::Program& program, const backend::Instruction& instruction);

class Expansion {
 public:
  Expansion(const Selected& selected, Generation generation, const RegisterLayout& layout);

  const Selected& selected() const { return selected_; }
  Generation generation() const { return generation_; }
  const RegisterLayout& layout() const { return layout_; }
  unsigned width() const { return layout_.width; }

  // The whole width, cut into slices of 4, 8 or 16 lanes at most.
  std::span<const Slice> slices(unsigned most_lanes = kBankLanes) const;
  // Those in which to make a result: one channel for a scalar.
  std::span<const Slice> slices_for(const Term& result) const;

  // Any term as these lanes see it, with its type and modifiers. `word` counts a value's units. In
  // one bank, the units of a lane value follow each other.
  Operand locate(const Term& term, Slice slice, unsigned word = 0) const;
  // One of the registers that Frame::staging_registers reserves.
  Operand staging(unsigned index, Type type = Type::kUD) const;

  void emit(const Instruction& instruction) { code_.push_back(instruction); }
  // Gives `model` its channels and operands, and emits it for a slice, in halves if the rules for
  // regions or the payload's layout need that. One that makes a scalar is not masked. In vec4
  // form, one that works on whole words is Align16.
  void emit(Instruction model, Slice slice, const Term& result, std::span<const Term> sources);
  // Copies words without changing a bit.
  void copy(Operand to, Slice slice, const Term& from, unsigned word = 0);
  // Gives a lane value the number of any term, in all banks.
  void move(const Term& to, const Term& from);

  std::vector<Instruction>& code() { return code_; }

 private:
  bool is_align16(const Instruction& model, Slice slice, const Term& result,
                  std::span<const Term> sources) const;
  void emit_align16(Instruction model, const Term& result, std::span<const Term> sources);
  unsigned most_lanes(const Instruction& model, const Term& result,
                      std::span<const Term> sources) const;

  const Selected& selected_;
  const Generation generation_;
  const RegisterLayout layout_;
  const Frame& frame_;
  std::vector<Instruction> code_;
};

// The flag that holds a test's answer.
struct Predication {
  Flag flag = Flag::k00;
  Predicate how = Predicate::kNone;
  bool is_inverted = false;

  Instruction& apply(Instruction& instruction) const {
    if (how == Predicate::kNone) return instruction;
    return is_inverted ? instruction.unless(flag, how) : instruction.when(flag, how);
  }
};

// A block's place in the code, which has no branches yet.
struct Run {
  uint32_t begin = 0;
  uint32_t end = 0;
  Predication branch;  // With two successors: which lanes go to the first.
};

struct Expanded {
  std::vector<Instruction> code;
  std::vector<Run> runs;  // Beside the program's blocks.
};

// Each of these is called once for a step, whatever the width, after its test has set a flag.
void expand_macro(Expansion& out, const Step& step);
void expand_message(Expansion& out, const Step& step, Predication predication);
void expand_payload_op(Expansion& out, const Step& step);

Expanded expand(const backend::Program& allocated, const Selected& selected, Generation generation,
                const RegisterLayout& layout);

}  // namespace kiln::intel::codegen
