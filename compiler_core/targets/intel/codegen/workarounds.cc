#include "compiler_core/targets/intel/codegen/workarounds.h"

#include <algorithm>
#include <utility>

#include "compiler_core/targets/intel/codegen/insertions.h"
#include "compiler_core/targets/intel/isa/footprint.h"

namespace kiln::intel {
namespace {

bool names(const Instruction& instruction, File file) {
  return instruction.destination.file == file ||
         std::ranges::find(instruction.sources, file, &Operand::file) != instruction.sources.end();
}

bool ends_thread(const Instruction& instruction) {
  return instruction.is_send() && instruction.send.end_of_thread;
}

Instruction read_of(const Operand& operand) {
  return Instruction(Opcode::kMov).to(Operand::null()).from(operand.as(Type::kUD)).unmasked();
}

// WaClearArfDependenciesBeforeEot: a thread must not end while a flag is still being written, and
// only a read waits for that.
class UnreadFlags {
 public:
  void note(const Instruction& instruction) {
    if (instruction.predicate != Predicate::kNone || names(instruction, File::kFlag))
      in_block_ &= ~flag_bytes(reads(instruction));
    if (instruction.condition != Condition::kNone || instruction.destination.file == File::kFlag)
      in_block_ |= flag_bytes(writes(instruction));
    // A branch may pass over the read.
    if (info(instruction.opcode).is_branch()) earlier_ |= std::exchange(in_block_, 0);
  }

  bool includes(Flag first_word) const {
    return (((earlier_ | in_block_) >> flag_operand(first_word).byte_address()) & 15) != 0;
  }

 private:
  static uint64_t flag_bytes(const Footprint& footprint) {
    uint64_t bytes = 0;
    for (const Extent& extent : footprint)
      if (extent.file == File::kFlag)
        bytes |= (uint64_t{1} << extent.end) - (uint64_t{1} << extent.begin);
    return bytes;
  }

  uint64_t in_block_ = 0;
  uint64_t earlier_ = 0;
};

// Wa_220160235: an else that jumps straight to its endif may skip it, and leave every channel off.
// So it joins at a nop before the endif.
bool needs_nop_before_endif(const std::vector<Instruction>& program, size_t index) {
  const Instruction& instruction = program[index];
  return instruction.opcode == Opcode::kElse && instruction.jip != static_cast<int32_t>(index) + 1;
}

void apply_gen7(std::vector<Instruction>& program) {
  for (Instruction& instruction : program) {
    if (instruction.opcode == Opcode::kSync) instruction = read_of(instruction.sources[0]);
    // WaCMPInstNullDstForcesThreadSwitch
    if (instruction.opcode == Opcode::kCmp && instruction.destination.is_null())
      instruction.switch_thread = true;
  }
}

void apply_gen9(std::vector<Instruction>& program) {
  Insertions insertions;
  UnreadFlags unread;
  std::vector<int32_t> open_elses;  // Where each joins.
  for (size_t i = 0; i < program.size(); ++i) {
    Instruction& instruction = program[i];
    if (instruction.opcode == Opcode::kSync) instruction = read_of(instruction.sources[0]);
    // The pipeline is not kept coherent for the control and state registers.
    if (names(instruction, File::kControl) || instruction.destination.file == File::kState)
      instruction.switch_thread = true;
    unread.note(instruction);
    for (const Flag flag : {Flag::k00, Flag::k10})
      if (ends_thread(instruction) && unread.includes(flag))
        insertions.before(i, read_of(flag_operand(flag)));
    if (needs_nop_before_endif(program, i)) {
      instruction.branch_control = true;
      open_elses.push_back(instruction.jip);
    }
    const bool joins = !open_elses.empty() && open_elses.back() == static_cast<int32_t>(i) + 1;
    if (joins) open_elses.pop_back();
    // What follows a power or a division must not write two registers.
    const bool is_slow = instruction.math == Math::kPow || instruction.math == Math::kDivide;
    if (joins || (is_slow && i + 1 < program.size() &&
                  destination_extent(program[i + 1]).register_count() > 1))
      insertions.after(i, Instruction(Opcode::kNop));
  }
  insertions.apply(program);
  for (Instruction& instruction : program)
    if (instruction.opcode == Opcode::kElse && instruction.branch_control) --instruction.jip;
}

void apply_gen12(std::vector<Instruction>& program) {
  constexpr Dependency kAfterPrevious = {.distance = 1};
  Insertions insertions;
  const bool uses_accumulator = std::ranges::any_of(program, [](const Instruction& instruction) {
    return instruction.write_accumulator || instruction.destination.file == File::kAccumulator;
  });
  for (size_t i = 0; i < program.size(); ++i) {
    Instruction& instruction = program[i];
    // An access to these waits for the instruction before it, and is waited for by the next.
    if (names(instruction, File::kControl) || names(instruction, File::kState)) {
      instruction.dependency = kAfterPrevious;
      insertions.after(i, Instruction(Opcode::kSync).unmasked().with(kAfterPrevious));
    }
    // Fused threads send as one, with one descriptor, unless they are told not to.
    Send& send = instruction.send;
    if (send.descriptor_in_address || send.extended_in_address()) send.serialise = true;
    if (!ends_thread(instruction)) continue;
    // Wa_14013672992, and then Wa_14010017096: the accumulator must be left clear.
    instruction.dependency = kAfterPrevious;
    if (uses_accumulator) {
      insertions.before(i, Instruction(Opcode::kMov, 16)
                               .to(Operand::accumulator(Type::kF))
                               .from(Operand::f(0))
                               .unmasked());
    }
  }
  insertions.apply(program);
}

}  // namespace

void apply_workarounds(std::vector<Instruction>& program, Generation generation) {
  if (generation == Generation::kGen7) return apply_gen7(program);
  generation == Generation::kGen9 ? apply_gen9(program) : apply_gen12(program);
}

}  // namespace kiln::intel
