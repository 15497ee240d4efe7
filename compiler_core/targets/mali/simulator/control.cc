// Branches, and the instructions that look across lanes.

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/simulator/blend.h"
#include "compiler_core/targets/mali/simulator/operands.h"

namespace kiln::mali::simulator {
namespace {

LaneSet branching_lanes(const Warp& warp, const Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.sources[0].swizzle > Swizzle::kH1) refuse_unknown_meaning();
  Operands operands(warp, step);
  const LaneSet taken = warp.active().where([&](uint32_t lane) {
    operands.choose(lane, 0);
    return (operands.bits(0) == 0) == instruction.has(Flag::kIfZero);
  });
  if (!taken.empty() && !(warp.active() - taken).empty() && instruction.flow != Flow::kReconverge) {
    internal_error("the branch diverges, and has no .reconverge");
  }
  return taken;
}

void branch(Warp& warp, const Step& step) {
  const LaneSet taken = branching_lanes(warp, step);
  if (step.half && step.half->exits) return warp.retire(taken);
  warp.send(taken, warp.next() + step.instruction.immediate);
}

// The only use that is known is to call a blend shader.
void branch_indirectly(Warp& warp, const Step& step) {
  const LaneSet taken = branching_lanes(warp, step);
  if (taken.empty()) return;
  if (!step.instruction.has(Flag::kAbsolute)) refuse_unknown_meaning();
  if (warp.read(step.instruction.sources[1])[taken.first()] != kBlendShaderAddress) {
    internal_error("it jumps to no blend shader");
  }
  run_blend_shader(warp, taken);
}

void discard(Warp& warp, const Step& step) {
  Operands operands(warp, step);
  const LaneSet discarded = warp.active().where([&](uint32_t lane) {
    operands.choose(lane, 0);
    return compares(operands);
  });
  for (const uint32_t lane : discarded) warp.fragment(lane)->was_discarded = true;
  warp.make_helpers(discarded);
}

uint32_t subgroup_lanes(const Step& step) {
  return 2U << index_of(step.instruction.get<SubgroupSize>());
}

void permute(Warp& warp, const Step& step) {
  static constexpr std::array<uint32_t, 16> kInactiveResults = {
      0x00000000, 0xffffffff, 0x00000001, 0x00010001, 0x80000000, 0x7fffffff,
      0x80008000, 0x7fff7fff, 0x80808080, 0x7f7f7f7f, 0x3f800000, 0x3c003c00,
      0xff800000, 0x7f800000, 0xfc00fc00, 0x7c007c00};
  const auto operation = step.instruction.get<LaneOperation>();
  if (operation > LaneOperation::kXor) refuse_unknown_meaning();
  const uint32_t size = subgroup_lanes(step);
  const Row values = warp.read(step.instruction.sources[0]);
  Operands operands(warp, step);
  Row result = {};
  for (const uint32_t lane : warp.active()) {
    operands.choose(lane, 0);
    const uint32_t place = operands.bits(1) ^ (operation == LaneOperation::kXor ? lane : 0);
    const uint32_t other = lane / size * size + place % size;
    result[lane] = warp.active().contains(other)
                       ? values[other]
                       : kInactiveResults[index_of(step.instruction.get<InactiveResult>())];
  }
  warp.write(step, result);
}

void ballot(Warp& warp, const Step& step) {
  if (subgroup_lanes(step) != warp_lanes(warp.family()) || step.instruction.immediate != 0)
    refuse_unknown_meaning();
  const Row votes = warp.read(step.instruction.sources[0]);
  Row result;
  result.fill(warp.active().where([&](uint32_t lane) { return votes[lane] != 0; }).bits());
  warp.write(step, result);
}

}  // namespace

Handler control_handler(Opcode opcode) {
  switch (opcode) {
    // The warp itself stops at a barrier.
    case Opcode::kBarrier:
    case Opcode::kNop: return [](Warp&, const Step&) {};
    case Opcode::kBranchz: return branch;
    case Opcode::kBranchzi: return branch_indirectly;
    case Opcode::kDiscard: return discard;
    case Opcode::kClper: return permute;
    case Opcode::kWmask: return ballot;
    default: return nullptr;
  }
}

}  // namespace kiln::mali::simulator
