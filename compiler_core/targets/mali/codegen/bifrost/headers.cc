// A clause's header says what the next one waits for, whichever that turns out to be. So this
// follows what may be in flight along every path, as waits.cc does for Valhall.

#include <algorithm>

#include "compiler_core/targets/mali/bifrost/rules.h"
#include "compiler_core/targets/mali/codegen/bifrost/clauses.h"
#include "compiler_core/targets/mali/codegen/in_flight.h"

namespace kiln::mali::codegen {
namespace {

using bifrost::Clause;
using bifrost::ClauseFlow;
using bifrost::Header;
using bifrost::Message;
using bifrost::Operation;
using bifrost::Tuple;
using InFlight = MessagesInFlight<bifrost::kGeneralSlots>;

constexpr Slots bit_of(unsigned slot) { return 1U << slot; }
constexpr Slots kAllGeneral = bit_of(bifrost::kGeneralSlots) - 1;
// The lanes of a quad share a hidden register even when they go different ways. So varying loads
// have a slot to themselves, and each waits for it.
constexpr unsigned kVaryingSlot = bifrost::kGeneralSlots - 1;

constexpr RegisterMask kBlendShaderMask = (RegisterMask{1} << kBlendShaderRegisters) - 1;

bool needs_helpers(const Tuple& tuple) {
  using bifrost::TextureOperation;
  const Instruction& instruction = tuple.add().instruction;
  if (const std::optional<TextureOperation> texture = texture_operation_of(tuple))
    return texture->needs_derivatives();
  return instruction.opcode == Opcode::kClper || instruction.opcode == Opcode::kWmask ||
         instruction.get<LodMode>() == LodMode::kComputed;
}

class Headers {
 public:
  explicit Headers(Clauses& clauses) : program_(clauses.program), plans_(clauses_.size()) {
    for (size_t number = 0; number < clauses_.size(); ++number) {
      plans_[number].whole.effect = plans_[number].message.effect = clauses.effects[number];
      describe(clauses_[number], plans_[number]);
      if (const auto target = clauses_[number].target) plans_[*target].is_target = true;
    }
  }

  void add_waits() {
    while (sweep()) {
    }
    for (size_t number = 0; number < clauses_.size(); ++number) {
      Header& header = clauses_[number].header;
      // The likelier successor comes last.
      for_each_successor(number, [&](size_t next) {
        header.waits |= plans_[next].waits;
        header.staging_barrier |= plans_[next].waits_for_staging;
        header.next_message = clauses_[next].header.message;
        header.prefetches = next == number + 1;
        if (clauses_[number].target || plans_[next].is_target)
          header.flow = ClauseFlow::kReconverge;
      });
    }
  }

  // In every clause from which no path leads to an instruction that needs them.
  void end_helpers() {
    size_t first = 0;
    for (size_t number = 0; number < clauses_.size(); ++number) {
      const Clause& clause = clauses_[number];
      if (std::ranges::any_of(program_.tuples_of(clause), needs_helpers) ||
          (clause.target && *clause.target < first)) {
        first = number + 1;
      }
    }
    for (Clause& clause : std::span(clauses_).subspan(first)) clause.header.ends_helpers = true;
  }

 private:
  struct Plan {
    Footprint whole;
    Footprint message;
    bool is_target = false;
    InFlight on_entry;
    // Before it starts.
    Slots waits = 0;
    bool waits_for_staging = false;
  };

  void for_each_successor(size_t number, auto&& visit) const {
    const Clause& clause = clauses_[number];
    if (clause.target) visit(*clause.target);
    const bool jumps = program_.tuples_of(clause).back().add().instruction.opcode == Opcode::kJump;
    if (!jumps && clause.header.flow != ClauseFlow::kEnd) visit(number + 1);
  }

  void describe(Clause& clause, Plan& plan) {
    for (const Tuple& tuple : program_.tuples_of(clause)) {
      for (const Operation& operation : tuple.operations) {
        plan.whole.reads |= operation.registers_read();
        plan.whole.writes |= operation.registers_written();
      }
      if (tuple.add().is_message()) assign_slot(tuple.add(), clause.header, plan);
    }
  }

  // Takes the next slot in turn, so that a wait for one message seldom waits for its neighbours.
  void assign_slot(const Operation& operation, Header& header, Plan& plan) {
    const Instruction& message = operation.instruction;
    header.message = message_of(operation.encoding(), message);
    header.staging_register = bifrost::staging_register_of(message);
    Slots& before = plan.whole.before;
    switch (operation.encoding().message) {
      case Message::kBarrier:
        header.slot = bifrost::kBarrierSlot;
        header.waits = bit_of(header.slot);
        before = kAllGeneral;
        return;
      case Message::kAlphaTest: before = bit_of(bifrost::kDepthSlot); break;
      case Message::kDepthStencil: break;
      case Message::kVarying:
        header.slot = kVaryingSlot;
        before = bit_of(header.slot);
        break;
      case Message::kBlend:
        plan.whole.writes |= kBlendShaderMask;
        before = bit_of(bifrost::kDepthSlot);
        [[fallthrough]];
      case Message::kTile: before |= bit_of(bifrost::kColourSlot); [[fallthrough]];
      default: header.slot = turn_++ % kVaryingSlot;
    }
    plan.message.writes = message.destination.mask();
    plan.message.stages = message.staging.mask();
    plan.message.slot = bit_of(header.slot);
  }

  // Whether a loop's header has more in flight than it was followed with.
  bool sweep() {
    bool must_repeat = false;
    for (size_t number = 0; number < clauses_.size(); ++number) {
      Plan& plan = plans_[number];
      InFlight flight = plan.on_entry;
      plan.waits = flight.hazards(plan.whole);
      flight.wait(plan.waits);
      plan.waits_for_staging = flight.staging(plan.whole.writes) != 0;
      if (plan.waits_for_staging) flight.wait_for_staging();
      flight.issue(plan.message);
      for_each_successor(number, [&](size_t next) {
        must_repeat |= plans_[next].on_entry.include(flight) && next <= number;
      });
    }
    return must_repeat;
  }

  bifrost::Program& program_;
  std::vector<Clause>& clauses_ = program_.clauses;
  std::vector<Plan> plans_;
  unsigned turn_ = 0;
};

}  // namespace

void write_headers(Clauses& clauses, Stage stage) {
  Headers headers(clauses);
  headers.add_waits();
  if (stage == Stage::kFragment) headers.end_helpers();
}

std::vector<uint32_t> find_blend_returns(const bifrost::Program& program) {
  std::vector<uint32_t> returns;
  for (size_t number = 0; number < program.clauses.size(); ++number) {
    const Clause& clause = program.clauses[number];
    if (clause.header.message != Message::kBlend || clause.header.flow == ClauseFlow::kEnd)
      continue;
    const Source descriptor = program.tuples_of(clause).back().add().instruction.sources[0];
    // Colours are blended in order.
    returns.resize(index_of(descriptor.special_value()) - index_of(Special::kBlendDescriptor0));
    returns.push_back(program.clauses[number + 1].offset);
  }
  return returns;
}

}  // namespace kiln::mali::codegen
