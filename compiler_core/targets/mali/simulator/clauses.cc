// Turns Bifrost's clauses into steps, and checks the rules that do not depend on running them.
//
// Each half of a tuple reads the registers as they were before it, and leaves its result in a row
// of its own, from which the next tuple can read it too. Only then do the ports write registers.

#include <algorithm>
#include <string>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/figures.h"
#include "compiler_core/targets/mali/bifrost/rules.h"
#include "compiler_core/targets/mali/simulator/messages.h"

namespace kiln::mali::simulator {
namespace {

using bifrost::Clause;
using bifrost::Operation;
using bifrost::Pipe;
using bifrost::Tuple;

// Tuples take two pairs of rows in turn.
uint8_t first_row_of(size_t tuple) { return kFirstPassedRow + (2 * (tuple % 2)); }

Instruction with_rows(const Operation& operation, size_t tuple) {
  Instruction instruction = operation.instruction;
  const std::array<unsigned, 3> rows = {first_row_of(tuple + 1), first_row_of(tuple + 1) + 1U,
                                        first_row_of(tuple)};
  for (Source& source : instruction.sources) {
    if (source.kind == Source::Kind::kPassed)
      source = source.moved_to(Source::reg(rows[source.index]));
  }
  if (operation.encoding().has_result && !operation.is_message())
    instruction.to(first_row_of(tuple) + index_of(operation.encoding().pipe));
  return instruction;
}

// The two words that an atomic gives back are of no use without ATOM_POST. Here that is an XOR.
void send_atomic(Warp& warp, const Step& step) {
  memory_handler(step.instruction.opcode)(warp, step);
  const unsigned first = step.instruction.destination.first;
  for (const uint32_t lane : warp.active()) {
    warp[first][lane] ^= kRubbish;
    warp[first + 1][lane] = kRubbish;
  }
}

// The instruction that does the same on Valhall. `fma` is the other half of an ADD's tuple.
Instruction translated(Instruction instruction, Pipe pipe, const Instruction& fma) {
  const auto [a, b, c, unused] = instruction.sources;
  const bool chooses_attributes = fma.opcode == Opcode::kSelectTable;
  const auto as = [&](Opcode opcode) -> Instruction& {
    instruction.opcode = opcode;
    return instruction;
  };
  if (instruction.get<Segment>() == Segment::kThread) instruction.with(MemoryAccess::kForce);
  switch (instruction.opcode) {
    case Opcode::kJump: return as(Opcode::kBranchz).from(Source::zero()).with(Flag::kIfZero);
    case Opcode::kSelectTable: return as(Opcode::kMov);
    case Opcode::kCubeface2:
      return instruction.from(fma.sources[0], fma.sources[1], fma.sources[2]);
    case Opcode::kSegAdd:
      return as(Opcode::kIaddImm)
          .with_immediate(
              static_cast<int32_t>(start_of(instruction.get<Segment>()) >> 32 * index_of(pipe)));
    case Opcode::kAtomStart:
    case Opcode::kAtomStartWithOne: return {};
    case Opcode::kAtomSend:
      instruction.type = fma.type;
      return as(fma.opcode == Opcode::kAtomStart ? Opcode::kAtomReturn : Opcode::kAtom1Return)
          .with(fma.get<Atomic>())
          .with(fma.get<AtomicWithOne>());
    case Opcode::kAtomFinish: return as(Opcode::kLshiftXor).from(a, Source::zero(), b);
    case Opcode::kLoad:
      if (instruction.get<Segment>() != Segment::kUniform) break;
      return as(Opcode::kLdPka).with_resource(bifrost::kUniformTable, 0);
    case Opcode::kLeaAttr:
      if (chooses_attributes) return as(Opcode::kLeaBuf).from(a, c);
      [[fallthrough]];
    case Opcode::kLeaAttrImm:
    case Opcode::kLeaTex:
    case Opcode::kLdVar:
    case Opcode::kLdVarImm:
    case Opcode::kLdVarFlat:
    case Opcode::kLdVarFlatImm:
      instruction.table = chooses_attributes ? kDriverTable : bifrost::kVaryingTable;
      break;
    default: break;
  }
  return instruction;
}

Step step_of(const Tuple& tuple, size_t number, Pipe pipe, const Clause& clause) {
  const Operation& operation = tuple.on(pipe);
  Instruction instruction =
      translated(with_rows(operation, number), pipe, with_rows(tuple.fma(), number));
  Step step = prepare(instruction.with(static_cast<Slot>(clause.header.slot)));
  const Opcode opcode = operation.instruction.opcode;
  if (opcode == Opcode::kAtomSend) step.run = send_atomic;
  step.unit = bifrost::unit_of(operation.encoding().message);
  step.source_count =
      kMaxSources - std::ranges::count(instruction.sources, Source::Kind::kNone, &Source::kind);
  step.has_position = opcode != Opcode::kLdVarFlat && opcode != Opcode::kLdVarFlatImm;
  step.reads = operation.registers_read();
  step.staged = operation.instruction.staging.mask();
  step.writes = operation.instruction.destination.mask();

  TupleHalf& half = step.half.emplace(TupleHalf{label_of(clause) + " (" + mnemonic(operation) + ")",
                                                clause.offset, tuple.literals});
  if (pipe == Pipe::kFma) return step;
  // A message's handler writes its result.
  half.commits = {tuple.fma().write, operation.is_message() ? std::nullopt : operation.write};
  half.exits = tuple.exit.has_value();
  half.first_row = first_row_of(number);
  half.committed = tuple.fma().registers_written() | operation.registers_written();
  return step;
}

void end_clause(Step& last, const bifrost::Header& header) {
  if (header.flow == bifrost::ClauseFlow::kEnd) last.instruction.flow = Flow::kEnd;
  if (header.flow == bifrost::ClauseFlow::kReconverge) last.instruction.flow = Flow::kReconverge;
  last.half->waits = header.waits;
  last.half->staging_barrier = header.staging_barrier;
  last.half->ends_helpers = header.ends_helpers;
}

}  // namespace

std::vector<Step> bifrost_steps(std::string_view code) {
  const bifrost::Program program = bifrost::decode(code);
  std::vector<Step> steps;
  steps.reserve(2 * program.tuples.size());
  for (const Clause& clause : program.clauses) {
    const std::span<const Tuple> tuples = program.tuples_of(clause);
    if (const auto rule = broken_rule(clause.header, tuples))
      internal_error("Mali " + label_of(clause) + ": " + std::string(*rule));
    if (clause.header.flushes_subnormals) refuse_unknown_meaning();
    for (size_t number = 0; number < tuples.size(); ++number) {
      for (const Pipe pipe : bifrost::kPipes)
        steps.push_back(step_of(tuples[number], number, pipe, clause));
    }
    end_clause(steps.back(), clause.header);
    if (!clause.target) continue;
    steps.back().instruction.immediate = static_cast<int32_t>(
        (size_t{2} * program.clauses[*clause.target].first_tuple) - steps.size());
  }
  return steps;
}

}  // namespace kiln::mali::simulator
