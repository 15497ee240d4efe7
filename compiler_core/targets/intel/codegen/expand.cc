// Goes through an allocated program, and expands each instruction or hands it to the code that can.

#include <algorithm>
#include <array>

#include "compiler_core/targets/intel/codegen/expansion.h"
#include "compiler_core/targets/intel/codegen/flags.h"
#include "compiler_core/targets/intel/isa/messages.h"

namespace kiln::intel::codegen {
namespace {

// How far a scratch message reaches from the base that its header gives.
constexpr uint32_t kScratchReach = 4096;

class Expander {
 public:
  Expander(const backend::Program& program, Expansion& out)
      : program_(program), out_(out), flags_(out) {}

  Run expand_block(const backend::Block& block) {
    Run run = {.begin = static_cast<uint32_t>(out_.code().size())};
    flags_.start_block();
    has_all_lanes_ = block.loop_depth == 0 && &block == &program_.blocks[furthest_target_];
    for (const backend::BlockId target : block.successors()) {
      furthest_target_ = std::max<size_t>(furthest_target_, backend::index_of(target));
    }
    for (const backend::Instruction& instruction : program_.instructions_of(block)) {
      if (instruction.kind == backend::Kind::kTarget) {
        expand_step(step_of(program_, instruction), run);
      } else {
        expand_copy(instruction.kind, program_.results_of(instruction)[0],
                    program_.operands_of(instruction)[0]);
      }
    }
    run.end = out_.code().size();
    return run;
  }

 private:
  void expand_step(const Step& step, Run& run) {
    const Predication predication = step.detail.test.empty() ? Predication() : flags_.set(step);
    switch (step.op) {
      case Op::kAlu: expand_alu(step, predication); break;
      case Op::kMacro: expand_macro(out_, step); break;
      case Op::kSend: expand_message(out_, step, predication); break;
      case Op::kPayloadOp: expand_payload_op(out_, step); break;
      case Op::kBranch: run.branch = predication; break;
    }
    flags_.note(step);
  }

  void expand_alu(const Step& step, Predication predication) {
    const Alu alu = step.detail.alu();
    Instruction model(alu.opcode);
    model.condition = alu.condition;
    model.math = alu.math;
    model.saturate = alu.saturate;
    predication.apply(model);
    const bool keeps = !step.operands.empty() && step.operands.back().is_tied;
    const std::span<const Term> sources =
        step.operands.first(step.operands.size() - (keeps ? 1 : 0));
    if (step.results[0].size > 1) {  // Scalars, from a vector immediate.
      return out_.emit(model, {.lanes = static_cast<uint8_t>(step.results[0].size)},
                       step.results[0], sources);
    }
    for (const Slice slice : out_.slices_for(step.results[0])) {
      out_.emit(model, slice, step.results[0], sources);
    }
  }

  void expand_copy(backend::Kind kind, const Term& to, const Term& from) {
    switch (kind) {
      case backend::Kind::kSpill: return access_scratch(Direction::kWrite, from, to);
      case backend::Kind::kReload: return access_scratch(Direction::kRead, to, from);
      case backend::Kind::kSwap: return swap(to, from);
      default: return out_.move(to, from);
    }
  }

  void swap(const Term& a, const Term& b) {
    const std::array both = {a, b};
    for (const Term& result : {a, b, a}) {
      for (const Slice slice : out_.slices()) {
        out_.emit(Instruction(Opcode::kXor), slice, result, both);
      }
    }
  }

  // A write moves only the words of enabled lanes, so a slot is as private as a register.
  void access_scratch(Direction direction, const Term& value, const Term& slot) {
    const RegisterLayout& layout = out_.layout();
    if (value.is_shared) {
      const Slice whole = {.lanes = kRegisterWords};
      for (unsigned word = 0; word < value.size; word += kRegisterWords) {
        send_scratch(direction, whole.instruction(Opcode::kSend).unmasked(),
                     out_.locate(value, whole, word).number,
                     layout.first_scalar_spill_byte + ((slot.bits + word) * kWordBytes));
      }
      return;
    }
    for (const Slice slice : out_.slices()) {
      const uint32_t byte =
          layout.first_spill_byte + ((slot.bits * layout.width + slice.first) * kWordBytes);
      const Operand place = out_.locate(as(Type::kUD, value), slice);
      if (direction == Direction::kWrite) {
        send_scratch(direction, slice.instruction(Opcode::kSend), place.number, byte);
      } else {
        reload(place, slice, byte);
      }
    }
  }

  // Other compilers never count on a read to spare the words of lanes that wait elsewhere.
  void reload(Operand to, Slice slice, uint32_t byte) {
    const Operand landing = has_all_lanes_ ? to : out_.staging(0);
    send_scratch(Direction::kRead, Instruction(Opcode::kSend, slice.lanes).unmasked(),
                 landing.number, byte);
    if (has_all_lanes_) return;
    // A move with no lanes would be dropped with its wait, and later code may write there.
    if (out_.generation() == Generation::kGen12)
      out_.emit(Instruction(Opcode::kSync).unmasked().from(landing));
    out_.emit(slice.instruction(Opcode::kMov).to(to).from(landing));
  }

  void send_scratch(Direction direction, Instruction send, unsigned reg, uint32_t byte) {
    const uint32_t place = byte / kRegisterBytes;
    Operand header = Operand::grf(0);
    const bool is_gen7 = out_.generation() == Generation::kGen7;
    // Gen7 has one payload, so the data must follow the header.
    const bool stages_data = is_gen7 && direction == Direction::kWrite;
    if (place >= kScratchReach || stages_data) {
      out_.emit(
          Instruction(Opcode::kMov, kRegisterWords).unmasked().to(out_.staging(0)).from(header));
      header = out_.staging(0);
    }
    if (place >= kScratchReach) {
      const Operand base = Operand::grf(0).scalar(kScratchBaseWord);
      const uint32_t distance = place / kScratchReach * kScratchReach * kRegisterBytes;
      out_.emit(Instruction(Opcode::kAdd)
                    .unmasked()
                    .to(header.scalar(kScratchBaseWord))
                    .from(base, Operand::ud(distance)));
    }
    const auto registers = static_cast<uint8_t>(send.channels / kRegisterWords);
    Lengths lengths = {.first = 1, .header = true};
    if (stages_data) {
      out_.emit(Instruction(Opcode::kMov, send.channels)
                    .unmasked()
                    .to(out_.staging(1))
                    .from(Operand::grf(reg)));
      lengths.first += registers;
      send.from(header);
    } else if (direction == Direction::kWrite) {
      lengths.second = registers;
      send.from(header, Operand::grf(reg));
    } else {
      lengths.response = registers;
      send.to(Operand::grf(reg)).from(header);
    }
    const ScratchAccess access = {direction, registers,
                                  static_cast<uint16_t>(place % kScratchReach)};
    send.with(describe(access, lengths)).send.legacy = is_gen7;
    out_.emit(send);
  }

  const backend::Program& program_;
  Expansion& out_;
  Flags flags_;
  // Of the jumps so far.
  size_t furthest_target_ = 0;
  // Whether no lane can be waiting outside this block.
  bool has_all_lanes_ = true;
};

}  // namespace

Expanded expand(const backend::Program& allocated, const Selected& selected, Generation generation,
                const RegisterLayout& layout) {
  Expansion out(selected, generation, layout);
  out.code().reserve((allocated.instructions.size() + 16) * out.slices().size() * 3 / 2);
  Expander expander(allocated, out);
  Expanded expanded;
  expanded.runs.reserve(allocated.blocks.size());
  for (const backend::Block& block : allocated.blocks) {
    expanded.runs.push_back(expander.expand_block(block));
  }
  expanded.code = std::move(out.code());
  return expanded;
}

}  // namespace kiln::intel::codegen
