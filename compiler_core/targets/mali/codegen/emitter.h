// Writes instructions into the shared machine IR, and makes their inputs legal on the way:
// each literal and uniform is read where it lies if the instruction's limits allow, or else from a
// register.

#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/backend/builder.h"
#include "compiler_core/targets/mali/codegen/input.h"
#include "compiler_core/targets/mali/codegen/uniform_table.h"

namespace kiln::mali::codegen {

// What an instruction does besides making its result.
enum class Effect : uint8_t {
  kNone,
  kSeesLanes,  // Depends on which lanes run.
  kLoads,      // Reads memory that the shader may write.
  kStores,     // Keeps its order with every other access to such memory.
  kOutputs,    // Must run, and in order, but touches nothing that the shader reads.
  kBranches,
};

// An instruction, with what the later passes cannot tell from it. Until registers are assigned,
// its register sources are the machine instruction's first operands, and any staging ones the next.
struct Step {
  Instruction instruction;
  Effect effect = Effect::kNone;
  // On Bifrost, what Source::embedded names.
  std::array<uint32_t, 2> literals = {};
};

// The parts of an instruction that most do not have.
struct Extras {
  unsigned result_words = 0;
  Effect effect = Effect::kNone;
  std::optional<Operand> staging;
  // Must be in registers, though the instruction does not name it.
  std::optional<Operand> implied;
  backend::Register result_register = backend::kNoRegister;
  backend::ClobberId clobbers = backend::ClobberId::kNone;
};

// The literals and uniforms of a program. The moves that allocation adds still draw on them.
class FastValues {
 public:
  explicit FastValues(Family family) : family_(family) {}

  Family family() const { return family_; }
  Operand uniform(const UniformWord& word);
  // Only one that has been asked for.
  std::optional<Operand> find_uniform(const UniformWord& word) const;
  size_t uniform_count() const { return named_.size(); }
  // Of a literal or a uniform.
  UniformWord word_of(const Operand& operand) const;
  // An instruction that puts an opaque operand in a register.
  Step move_from(const Operand& operand);

  UniformTable& table() { return table_; }

 private:
  Family family_;
  std::vector<UniformWord> named_;
  UniformTable table_;
};

// A machine instruction's payload is the position of its step.
struct SelectedProgram {
  backend::Program program;
  std::vector<Step> steps;
  FastValues fast_values;
};

class Emitter {
 public:
  using Label = backend::Builder::Label;

  Emitter(Family family, size_t likely_steps) : selected_{.fast_values = FastValues(family)} {
    selected_.steps.reserve(likely_steps);
  }

  bool is_bifrost() const { return fast_values().family() == Family::kBifrost; }
  const FastValues& fast_values() const { return selected_.fast_values; }

  // Arithmetic with a one-word result.
  Operand compute(const Instruction& instruction, Inputs inputs) {
    return emit(instruction, std::move(inputs), {.result_words = 1});
  }
  // Selection may ask for any of Valhall's arithmetic. On Bifrost it is first made of what that
  // has.
  Operand emit(const Instruction& instruction, Inputs inputs, const Extras& extras);
  // For an instruction that the hardware has.
  Operand emit_as_given(const Instruction& instruction, Inputs inputs, const Extras& extras);

  Operand uniform(const UniformWord& word) { return selected_.fast_values.uniform(word); }
  Operand preload(uint32_t reg) { return builder_.preload(reg); }
  // Side by side in registers.
  Operand gather(std::span<const Operand> words);
  // A 64-bit input.
  Operand pair(Operand low, Operand high);

  void start(Label block, uint32_t loop_depth);
  // Tells apart the blocks that have been started.
  uint32_t block_number() const { return block_number_; }
  backend::Builder& builder() { return builder_; }

  SelectedProgram finish() &&;

 private:
  class Placer;

  // A register that was lately given an opaque operand's value.
  struct Copy {
    Operand value;
    uint32_t block_number = 0;
    size_t last_step = 0;
  };
  bool has_copy(const Operand& operand) const;
  Operand copy_of(const Operand& operand);
  Operand append(const Step& step, Words operands, const Extras& extras);

  backend::Builder builder_;
  SelectedProgram selected_;
  absl::flat_hash_map<uint64_t, Copy> copies_;
  uint32_t block_number_ = 0;
};

}  // namespace kiln::mali::codegen
