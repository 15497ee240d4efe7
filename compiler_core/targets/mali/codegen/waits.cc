// Messages finish later, each in one of three slots, and nothing but a wait says when. This follows
// what may be in flight along every path, and puts each wait on the instruction before the one that
// needs it.

#include <algorithm>
#include <utility>

#include "compiler_core/targets/mali/codegen/in_flight.h"

namespace kiln::mali::codegen {
namespace {

constexpr unsigned kGeneralSlots = 3;
using InFlight = MessagesInFlight<kGeneralSlots>;
constexpr Slots kAllGeneral = 0b111;
// Slot 6 is earlier fragments' depth and stencil, and slot 7 their colours, or a barrier.
constexpr Slots kForDepth = kAllGeneral | 1U << 6U;
constexpr Slots kEverything = kForDepth | 1U << 7U;

Flow flow_of(Slots slots) {
  if (slots <= kAllGeneral) return static_cast<Flow>(slots);
  return slots <= kForDepth ? Flow::kWait0126 : Flow::kWait;
}

// Takes the next slot in turn, so that a wait for one message seldom waits for its neighbours.
Footprint assign_slot(Step& step, unsigned& turn) {
  Instruction& instruction = step.instruction;
  Footprint footprint{.reads = registers_read(instruction),
                      .writes = registers_written(instruction),
                      .stages = mask_of(instruction.staging),
                      .effect = step.effect};
  const Form& form = form_of(instruction);
  if (!form.is_message()) return footprint;

  footprint.is_varying = form.unit == Unit::kVarying;
  unsigned slot = 0;
  switch (instruction.opcode) {
    case Opcode::kBarrier:
      instruction.with(Slot::k7);
      footprint.is_barrier = true;
      footprint.after = kEverything;
      return footprint;
    case Opcode::kAtest: footprint.after = 1; [[fallthrough]];
    case Opcode::kZsEmit: footprint.before = kForDepth; break;
    case Opcode::kBlend:
    case Opcode::kLdTile: footprint.before = kEverything; [[fallthrough]];
    default: slot = turn++ % kGeneralSlots;
  }
  instruction.with(static_cast<Slot>(slot));
  footprint.slot = 1U << slot;
  return footprint;
}

class Waits {
 public:
  explicit Waits(Runs& runs) : runs_(runs), plans_(runs.size()) {}

  void run() {
    unsigned turn = 0;
    for (size_t number = 0; number < runs_.size(); ++number) {
      Plan& plan = plans_[number];
      plan.footprints.reserve(runs_[number].steps.size());
      for (Step& step : runs_[number].steps) {
        plan.footprints.push_back(assign_slot(step, turn));
      }
      if (runs_[number].falls_through) plan.successors.push_back(number + 1);
      if (const auto target = runs_[number].target) plan.successors.push_back(*target);
      for (const size_t successor : plan.successors)
        plans_[successor].predecessors.push_back(number);
    }
    while (sweep()) {
    }
    for (size_t number = 0; number < runs_.size(); ++number)
      drop_nops(runs_[number], plans_[number]);
    for (Plan& plan : plans_) hoist_first_wait(plan);
    for (size_t number = 0; number < runs_.size(); ++number) write(runs_[number], plans_[number]);
  }

 private:
  struct Plan {
    absl::InlinedVector<size_t, 2> predecessors;
    absl::InlinedVector<size_t, 2> successors;
    std::vector<Footprint> footprints;
    InFlight on_entry;
    Slots busy_on_exit = 0;
    // Before each step, and after the last.
    std::vector<Slots> waits;
  };

  // Whether a loop's header has more in flight than it was followed with.
  bool sweep() {
    bool must_repeat = false;
    for (size_t number = 0; number < runs_.size(); ++number) {
      const InFlight on_exit = follow(runs_[number], plans_[number]);
      for (const size_t successor : plans_[number].successors) {
        must_repeat |= plans_[successor].on_entry.include(on_exit) && successor <= number;
      }
    }
    return must_repeat;
  }

  static InFlight follow(Run& run, Plan& plan) {
    InFlight flight = plan.on_entry;
    plan.waits.assign(run.steps.size() + 1, 0);
    const auto wait = [&](size_t position, Slots slots) {
      plan.waits[position] |= slots;
      flight.wait(slots);
    };
    for (size_t i = 0; i < run.steps.size(); ++i) {
      Step& step = run.steps[i];
      const Footprint& footprint = plan.footprints[i];
      wait(i, flight.hazards(footprint) | flight.staging(footprint.writes));
      // Lanes that go another way share the hidden register, so no varying load leaves its run.
      if (i + 1 == run.steps.size() && !run.ends_program()) wait(i, flight.varyings());
      flight.issue(footprint);
      keep_staged_registers(step.instruction, flight.staged());
      wait(i + 1, footprint.after);
    }
    if (!run.ends_program()) wait(run.steps.size(), flight.varyings());
    plan.busy_on_exit = flight.busy();
    return flight;
  }

  // A message may read its staging registers at any time until it has finished.
  static void keep_staged_registers(Instruction& instruction, RegisterMask staged) {
    if (staged == 0) return;
    for (unsigned i = 0; i < instruction.sources.size(); ++i) {
      Source& source = instruction.sources[i];
      if (source.last_use && (source_mask(instruction, i) & staged) != 0) source.last_use = false;
    }
  }

  // Selection's NOPs have done their work: their waits pass to the next step.
  static void drop_nops(Run& run, Plan& plan) {
    size_t kept = 0;
    Slots carried = 0;
    for (size_t i = 0; i < run.steps.size(); ++i) {
      carried |= plan.waits[i];
      if (run.steps[i].instruction.opcode == Opcode::kNop) continue;
      run.steps[kept] = run.steps[i];
      plan.footprints[kept] = plan.footprints[i];
      plan.waits[kept++] = std::exchange(carried, 0);
    }
    plan.waits[kept] = carried | plan.waits.back();
    plan.waits.resize(kept + 1);
    plan.footprints.resize(kept);
    run.steps.resize(kept);
  }

  // The last instruction of a run has its flow taken, so a wait at the start of the next needs a
  // NOP, unless it can go one earlier on every way in.
  void hoist_first_wait(Plan& plan) {
    const Slots slots = plan.waits.front();
    const auto can_wait = [&](size_t number) {
      const Plan& earlier = plans_[number];
      return (earlier.busy_on_exit & slots) == 0 ||
             (earlier.footprints.size() > 1 && (earlier.footprints.back().slot & slots) == 0);
    };
    if (slots > kAllGeneral || !std::ranges::all_of(plan.predecessors, can_wait)) return;
    plan.waits.front() = 0;
    for (const size_t number : plan.predecessors) {
      Plan& earlier = plans_[number];
      const Slots needed = earlier.busy_on_exit & slots;
      if (needed != 0) earlier.waits[earlier.footprints.size() - 1] |= needed;
    }
  }

  static void write(Run& run, const Plan& plan) {
    for (size_t i = 0; i < run.steps.size(); ++i) {
      run.steps[i].instruction.flow = flow_of(plan.waits[i + 1]);
    }
    if (plan.waits.front() == 0) return;
    run.steps.insert(run.steps.begin(),
                     {Instruction(Opcode::kNop).with(flow_of(plan.waits.front()))});
  }

  Runs& runs_;
  std::vector<Plan> plans_;
};

}  // namespace

void add_waits(Runs& runs) { Waits(runs).run(); }

}  // namespace kiln::mali::codegen
