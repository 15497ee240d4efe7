// From the allocated machine IR to runs of real instructions.

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/runs.h"

namespace kiln::mali::codegen {
namespace {

using backend::Block;
using backend::Kind;

Source register_of(const Operand& operand) {
  return operand.is_last_use ? Source::reg(operand.reg).last() : Source::reg(operand.reg);
}

class Expansion {
 public:
  Expansion(const backend::Program& allocated, SelectedProgram& selected, uint32_t first_spill_byte)
      : program_(allocated), selected_(selected), first_spill_byte_(first_spill_byte) {}

  Runs run() && {
    std::vector<bool> is_target(program_.blocks.size());
    for (uint32_t number = 0; number < program_.blocks.size(); ++number) {
      for (const backend::BlockId successor : program_.blocks[number].successors()) {
        if (index_of(successor) != number + 1) is_target[index_of(successor)] = true;
      }
    }
    std::vector<uint32_t> run_of_block;
    for (uint32_t number = 0; number < program_.blocks.size(); ++number) {
      if (number == 0 || is_target[number] || runs_.back().target || !runs_.back().falls_through) {
        runs_.push_back({.is_target = is_target[number]});
      }
      run_of_block.push_back(runs_.size() - 1);
      const Block& block = program_.blocks[number];
      if (runs_.back().steps.empty()) runs_.back().steps.reserve(block.end - block.begin + 1);
      for (const backend::Instruction& instruction : program_.instructions_of(block)) {
        expand(instruction);
      }
      leave(block, number + 1);
    }
    for (Run& run : runs_) {
      if (run.target) run.target = run_of_block[*run.target];
    }
    return std::move(runs_);
  }

 private:
  void add(const Instruction& instruction, Effect effect = Effect::kNone) {
    runs_.back().steps.push_back({instruction, effect});
  }

  void expand(const backend::Instruction& instruction) {
    const auto results = program_.results_of(instruction);
    const auto operands = program_.operands_of(instruction);
    switch (instruction.kind) {
      case Kind::kTarget: return assign(selected_.steps[instruction.payload], results, operands);
      case Kind::kMove: return move(results[0].reg, operands[0]);
      case Kind::kSwap: return swap(results[0].reg, operands[0].reg);
      case Kind::kSpill: return spill(results[0], operands[0].reg);
      case Kind::kReload: return reload(results[0].reg, operands[0]);
      default: internal_error("allocation left a pseudo-instruction");
    }
  }

  void assign(Step step, std::span<const Operand> results, std::span<const Operand> operands) {
    Instruction& instruction = step.instruction;
    if (!results.empty()) instruction.to(results[0].reg, results[0].size);
    auto next = operands.begin();
    for (Source& source : instruction.sources) {
      if (!source.is_register()) continue;
      source.index = next->reg;
      // A blend shader may still read what BLEND names.
      source.last_use = next->is_last_use && instruction.opcode != Opcode::kBlend;
      ++next;
    }
    if (instruction.staging.count != 0) instruction.staging.first = next->reg;
    runs_.back().steps.push_back(step);
  }

  void move(unsigned to, const Operand& from) {
    if (from.is_value())
      return add(Instruction(Opcode::kMov, Type::kI32).to(to).from(register_of(from)));
    runs_.back().steps.emplace_back(selected_.fast_values.move_from(from)).instruction.to(to);
  }

  void swap(unsigned a, unsigned b) {
    for (const unsigned to : {a, b, a}) {
      add(Instruction(Opcode::kLshiftXor, Type::kI32)
              .to(to)
              .from(Source::reg(a), Source::zero().swizzled(Swizzle::kB00), Source::reg(b)));
    }
  }

  Instruction& add_spill_access(Opcode opcode, const Operand& slot, Effect effect) {
    const uint32_t byte = first_spill_byte_ + (4 * slot.bits);
    Step& step = runs_.back().steps.emplace_back(Step{Instruction(opcode, Type::kI32), effect});
    if (selected_.fast_values.family() == Family::kBifrost) {
      step.literals = {byte, 0};
      return step.instruction.from(Source::embedded(0), Source::embedded(1)).with(Segment::kThread);
    }
    if (opcode == Opcode::kLoad) step.instruction.with(Flag::kUnsigned);
    return step.instruction.from(Source::special(Special::kThreadLocalPointer))
        .with(MemoryAccess::kForce)
        .with_immediate(static_cast<int32_t>(byte));
  }
  void spill(const Operand& slot, unsigned from) {
    add_spill_access(Opcode::kStore, slot, Effect::kStores).reading(from, 1);
  }
  void reload(unsigned to, const Operand& slot) {
    add_spill_access(Opcode::kLoad, slot, Effect::kLoads).to(to);
  }

  // A selected branch is taken to the block's second successor. Targets are still block numbers.
  void leave(const Block& block, uint32_t next) {
    runs_.back().falls_through = block.successor_count != 0;
    if (block.successor_count == 0) return;
    uint32_t onward = index_of(block.successors().front());
    uint32_t taken = index_of(block.successors().back());
    if (block.successor_count == 2 && onward == taken) runs_.back().steps.pop_back();
    if (onward != taken) {
      if (taken == next) {
        runs_.back().steps.back().instruction.flags ^= 1U << index_of(Flag::kIfZero);
        std::swap(onward, taken);
      }
      runs_.back().target = taken;
      if (onward != next) runs_.emplace_back();
    }
    if (onward == next) return;
    add(Instruction(Opcode::kBranchz).from(Source::zero()).with(Flag::kIfZero), Effect::kBranches);
    runs_.back().target = onward;
    runs_.back().falls_through = false;
  }

  const backend::Program& program_;
  SelectedProgram& selected_;
  uint32_t first_spill_byte_;
  Runs runs_;
};

}  // namespace

Runs expand(const backend::Program& allocated, SelectedProgram& selected,
            uint32_t first_spill_byte) {
  return Expansion(allocated, selected, first_spill_byte).run();
}

}  // namespace kiln::mali::codegen
