#include "compiler_core/targets/mali/codegen/bifrost/tasks.h"

#include <utility>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/codegen/bifrost/legalise.h"

namespace kiln::mali::codegen {
namespace {

using bifrost::Pipe;

// The FMA and the ADD that an instruction stands for.
std::array<Instruction, 2> halves_of(Instruction whole) {
  const auto [a, b, c, unused] = whole.sources;
  const unsigned result = whole.destination.first;
  const Source passed = Source::passed(Passed::kOwnFma);
  switch (whole.opcode) {
    case Opcode::kCubeface1:
      return {whole.to(result), Instruction(Opcode::kCubeface2).from(passed).to(result + 1)};
    case Opcode::kSegAdd:
      return {Instruction(whole).from(a).to(result), whole.from(b).to(result + 1)};
    case Opcode::kLeaBuf: whole.opcode = Opcode::kLeaAttr; [[fallthrough]];
    case Opcode::kLeaTex:
      return {Instruction(Opcode::kSelectTable).from(a), whole.from(passed, b, c)};
    default: break;
  }
  Instruction send(Opcode::kAtomSend);
  send.staging = std::exchange(whole.staging, {});
  send.destination = std::exchange(whole.destination, {});
  if (whole.opcode == Opcode::kAtom1Return) {
    whole.opcode = Opcode::kAtomStartWithOne;
    return {whole, send.from(a, a, b)};
  }
  whole.opcode = Opcode::kAtomStart;
  const Source data = Source::reg(send.staging.first);
  return {whole.from(a, data, b), send.from(a, data, b)};
}

// A blend shader reads and destroys registers that BLEND does not name.
bool is_fence(Opcode opcode) {
  return opcode == Opcode::kBlend || opcode == Opcode::kDiscard || opcode == Opcode::kBarrier ||
         opcode == Opcode::kBranchz || opcode == Opcode::kJump;
}

}  // namespace

void TaskGraph::build(const Run& run) {
  tasks_.clear();
  tasks_.reserve(run.steps.size());
  first_edges_.clear();
  edges_.clear();
  registers_ = {};
  last_message_ = last_fence_ = kNoTask;
  for (const Step& step : run.steps) {
    const Instruction& instruction = step.instruction;
    const auto first = static_cast<TaskIndex>(tasks_.size());
    if (fills_tuple(instruction)) {
      add_halves(step);
    } else if (instruction.opcode == Opcode::kBranchz && !instruction.sources[0].is_register()) {
      add_task({Instruction(Opcode::kJump)});
    } else if (instruction.opcode != Opcode::kNop || step.effect == Effect::kStores) {
      add_task(step);
    }
    if (first != tasks_.size()) link(first, tasks_.size());
  }
}

void TaskGraph::add_task(const Step& step) {
  Task& task = tasks_.emplace_back(Task{step});
  first_edges_.push_back(kNoTask);
  Instruction& instruction = task.step.instruction;
  auto& [fma, add] =
      task.by_pipe = {encode(instruction, Pipe::kFma), encode(instruction, Pipe::kAdd)};
  if (!fma && !add) internal_error("an instruction was not made legal for Bifrost");

  // A NOP stands for a memory barrier, and has the waits of a store.
  task.is_in_message_order = instruction.opcode == Opcode::kNop ||
                             (add && bifrost::Operation{instruction, add}.takes_message_place());
  if (task.is_in_message_order) {
    fma = {};
    if (instruction.opcode == Opcode::kAtest) task.result = instruction.destination.first;
    if (instruction.opcode == Opcode::kBlend) {
      task.result = kBlendLinkRegister;
      // Only the blend descriptor says that halves take fewer.
      instruction.staging.count = 4;
    }
  } else if (instruction.destination.count != 0) {
    task.result = std::exchange(instruction.destination, {}).first;
  }
}

void TaskGraph::add_halves(const Step& step) {
  const auto [fma, add] = halves_of(step.instruction);
  add_task({fma, Effect::kNone, step.literals});
  tasks_.back().has_partner = true;
  add_task({add, step.effect, step.literals});
  tasks_.back().is_partner = true;
}

bool TaskGraph::is_message(TaskIndex task) const { return tasks_[task].is_in_message_order; }

void TaskGraph::follow(TaskIndex earlier, TaskIndex later, Gap gap) {
  if (earlier == kNoTask) return;
  if (tasks_[earlier].is_partner) --earlier;
  if (tasks_[later].is_partner) --later;
  if (earlier == later) return;
  edges_.push_back({later, first_edges_[earlier], gap});
  first_edges_[earlier] = edges_.size() - 1;
  ++tasks_[later].waits_for;
}

// `gap` is what a later write must keep from this read.
void TaskGraph::read(TaskIndex task, unsigned number, Gap gap) {
  RegisterState& state = registers_[number];
  edges_.push_back({task, state.first_reader, gap});
  state.first_reader = edges_.size() - 1;
  if (state.writer == kNoTask) return;
  if (!is_message(state.writer)) {
    ++tasks_[state.writer].unread;
    // A staging register is not read in passing.
    return follow(state.writer, task, gap == Gap::kNone ? Gap::kNone : Gap::kTuple);
  }
  // A clause waits before it starts, so the messages that were meant to be sent meanwhile go first.
  if (state.last_sent == kNoTask) state.last_sent = last_message_;
  follow(state.last_sent, task, Gap::kClause);
}

void TaskGraph::write(TaskIndex task, unsigned number) {
  RegisterState& state = registers_[number];
  if (state.writer != kNoTask)
    follow(state.writer, task, is_message(state.writer) ? Gap::kClause : Gap::kNone);
  for (uint32_t at = state.first_reader; at != kNoTask; at = edges_[at].next) {
    const Edge reader = edges_[at];
    follow(reader.task, task, reader.gap);
  }
  state = {.writer = task};
}

void TaskGraph::keep_order(TaskIndex task) {
  follow(last_fence_, task, Gap::kTuple);
  if (is_fence(tasks_[task].step.instruction.opcode)) {
    // Counting on from kNoTask starts at the top of the run.
    for (TaskIndex other = last_fence_ + 1; other < task; ++other) follow(other, task, Gap::kNone);
    last_fence_ = task;
  }
  if (is_message(task)) follow(std::exchange(last_message_, task), task, Gap::kClause);
}

// The two halves of a tuple both read before either writes.
void TaskGraph::link(TaskIndex first, TaskIndex end) {
  for (TaskIndex index = first; index < end; ++index) {
    Task& task = tasks_[index];
    const Instruction& instruction = task.step.instruction;
    for (unsigned i = 0; i < kMaxSources; ++i) {
      const Source source = instruction.sources[i];
      if (!source.is_register()) continue;
      read(index, source.index, Gap::kNone);
      RegisterState& state = registers_[source.index];
      if (state.writer == kNoTask || is_message(state.writer)) continue;
      task.makers[i] = state.writer;
      if (source.last_use && !std::exchange(state.has_died, true)) --tasks_[state.writer].unread;
    }
    for (unsigned i = 0; i < instruction.staging.count; ++i)
      read(index, instruction.staging.first + i, Gap::kClause);
  }
  for (TaskIndex index = first; index < end; ++index) {
    const Task& task = tasks_[index];
    const Registers returned = task.step.instruction.destination;
    for (unsigned i = 0; i < returned.count; ++i) write(index, returned.first + i);
    if (task.result) write(index, *task.result);
    keep_order(index);
  }
}

}  // namespace kiln::mali::codegen
