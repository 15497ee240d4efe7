// List scheduling, from the first tuple of a run to the last. Each tuple takes the earliest
// instruction that fits, and then the earliest that fits beside it, so the order that hides latency
// is mostly kept. A result goes to its register only if something reads it later than the next
// tuple.

#include <algorithm>
#include <array>
#include <utility>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/bifrost/constants.h"
#include "compiler_core/targets/mali/bifrost/rules.h"
#include "compiler_core/targets/mali/codegen/bifrost/clauses.h"
#include "compiler_core/targets/mali/codegen/bifrost/tasks.h"

namespace kiln::mali::codegen {
namespace {

using bifrost::kPipes;
using bifrost::Operation;
using bifrost::Pipe;
using bifrost::Tuple;

// How many instructions are tried for one place.
constexpr unsigned kMostTries = 12;

// The tasks of a tuple, by pipe.
using Pair = std::array<TaskIndex, 2>;
constexpr Pair kEmpty = {kNoTask, kNoTask};

// A tuple that keeps the rules, and what taking it would change.
struct Choice {
  Pair pair = kEmpty;
  Tuple tuple;
  // By Passed, how many reads it serves.
  std::array<uint8_t, 3> served = {};
  bifrost::Writes earlier_writes;
};

// Zero alone needs no constant.
void use_special_zero(Tuple& tuple) {
  if (tuple.literal_count != 1 || tuple.literals[0] != 0 || tuple.branches()) return;
  tuple.literal_count = 0;
  for (Operation& operation : tuple.operations) {
    for (Source& source : operation.instruction.sources) {
      if (source.kind == Source::Kind::kEmbedded)
        source = source.moved_to(Source::special(Special::kZero));
    }
  }
}

class Scheduler {
 public:
  Clauses run(const Runs& runs) && {
    size_t steps = 0;
    for (const Run& run : runs) steps += run.steps.size();
    tuples_.reserve(steps + runs.size());

    std::vector<uint32_t> first_clauses;
    for (const Run& run : runs) {
      first_clauses.push_back(clauses_.size());
      schedule(run);
    }
    for (bifrost::Clause& clause : clauses_) {
      if (clause.target) clause.target = first_clauses[*clause.target];
    }
    return std::move(result_);
  }

 private:
  struct Earliest {
    uint32_t tuple = 0;
    uint32_t clause = 0;
  };

  void schedule(const Run& run) {
    graph_.build(run);
    earliest_.assign(tasks_.size(), {});
    for (TaskIndex index = 0; index < tasks_.size(); ++index) {
      if (tasks_[index].waits_for == 0 && !tasks_[index].is_partner) ready_.push_back(index);
    }
    if (ready_.empty() && run.ends_program()) {
      open_clause();
      take({});
    }
    while (!ready_.empty()) fill_clause();
    if (run.target) clauses_.back().target = run.target;
    if (run.ends_program()) clauses_.back().header.flow = bifrost::ClauseFlow::kEnd;
  }

  void open_clause() {
    clauses_.push_back({.first_tuple = static_cast<uint32_t>(tuples_.size())});
    result_.effects.push_back(Effect::kNone);
    earlier_ = kEmpty;
    constants_ = {};
  }

  void fill_clause() {
    open_clause();
    while (clauses_.back().tuple_count < bifrost::kMaxTuples) {
      if (choose()) {
        take(choice_);
        if (choice_.tuple.add().encoding().ends_clause) return;
      } else if (earlier_ != kEmpty && tuples_.back().write_count() == 2) {
        // Only another tuple has the ports for both.
        take({.earlier_writes = writes_of(tuples_.back())});
      } else {
        if (clauses_.back().tuple_count == 0) internal_error("an instruction fits in no tuple");
        return;
      }
    }
  }

  bool is_due(TaskIndex index) const {
    return earliest_[index].tuple <= tuples_.size() && earliest_[index].clause <= clauses_.size();
  }

  // The first that is ready and for which `fits` holds. It is no longer ready afterwards.
  bool claim_first(auto&& fits) {
    unsigned tries = 0;
    for (auto next = ready_.begin(); next != ready_.end() && tries < kMostTries; ++next) {
      const TaskIndex index = *next;
      if (!is_due(index)) continue;
      ++tries;
      if (!fits(index)) continue;
      ready_.erase(next);
      release_followers(index);
      return true;
    }
    return false;
  }

  void release_followers(TaskIndex index) {
    graph_.for_each_follower(index, [&](TaskIndex follower, Gap gap) {
      if (gap == Gap::kTuple) earliest_[follower].tuple = tuples_.size() + 1;
      if (gap == Gap::kClause) earliest_[follower].clause = clauses_.size() + 1;
      if (--tasks_[follower].waits_for == 0)
        ready_.insert(std::ranges::lower_bound(ready_, follower), follower);
    });
  }

  bool choose() {
    TaskIndex first = kNoTask;
    const bool has_first = claim_first([&](TaskIndex index) {
      first = index;
      if (tasks_[index].has_partner) return try_pair({index, index + 1});
      return try_pair({index, kNoTask}) || try_pair({kNoTask, index});
    });
    if (has_first && !tasks_[first].has_partner) {
      claim_first([&](TaskIndex index) {
        return !tasks_[index].has_partner && (try_pair({first, index}) || try_pair({index, first}));
      });
    }
    return has_first;
  }

  std::optional<uint8_t> write_of(TaskIndex index, unsigned served) const {
    if (index == kNoTask || tasks_[index].unread == served) return std::nullopt;
    return tasks_[index].result;
  }

  // Says where a source is for this tuple.
  bool bind(Choice& choice, Pipe pipe, unsigned number) const {
    const Task& task = tasks_[choice.pair[index_of(pipe)]];
    Source& source = choice.tuple.on(pipe).instruction.sources[number];
    std::optional<Source> place = source;
    if (source.kind == Source::Kind::kEmbedded) {
      place = choice.tuple.embed(task.step.literals[source.index]);
    } else if (source.kind == Source::Kind::kConstant && pipe == Pipe::kAdd) {
      place = choice.tuple.embed(0);
    } else if (const TaskIndex maker = task.makers[number]; maker != kNoTask) {
      if (maker == choice.pair[1]) return false;
      const std::array passers = {earlier_[0], earlier_[1], choice.pair[0]};
      const size_t which = std::ranges::find(passers, maker) - passers.begin();
      if (which < passers.size()) {
        place = Source::passed(static_cast<Passed>(which));
        ++choice.served[which];
      }
    }
    if (place) source = source.moved_to(*place);
    return place.has_value();
  }

  // Makes it the choice, if it keeps the rules.
  bool try_pair(Pair pair) {
    for (const size_t pipe : {0, 1}) {
      if (pair[pipe] != kNoTask && !tasks_[pair[pipe]].by_pipe[pipe]) return false;
    }
    Choice choice{pair};
    Tuple& tuple = choice.tuple;
    for (const Pipe pipe : kPipes) {
      if (pair[index_of(pipe)] == kNoTask) continue;
      const Task& task = tasks_[pair[index_of(pipe)]];
      tuple.on(pipe) = {task.step.instruction, task.by_pipe[index_of(pipe)]};
      for (unsigned i = 0; i < tuple.on(pipe).sources().size(); ++i) {
        if (!bind(choice, pipe, i)) return false;
      }
    }
    use_special_zero(tuple);
    tuple.on(Pipe::kFma).write = write_of(pair[0], choice.served[index_of(Passed::kOwnFma)]);
    tuple.on(Pipe::kAdd).write = write_of(pair[1], 0);
    choice.earlier_writes = {write_of(earlier_[0], choice.served[0]),
                             write_of(earlier_[1], choice.served[1])};
    if (broken_rule(tuple, choice.earlier_writes) || !fits_clause(tuple)) return false;
    choice_ = choice;
    return true;
  }

  bool fits_clause(const Tuple& tuple) const {
    const Operation& add = tuple.add();
    const bool is_last =
        add.encoding().ends_clause || clauses_.back().tuple_count + 1 == bifrost::kMaxTuples;
    if (is_last && tuple.write_count() > 1) return false;
    const std::optional<uint8_t> write = tuple.fma().write;
    if (write && (add.instruction.destination.mask() >> *write & 1U) != 0) return false;

    constexpr unsigned kRoom = bifrost::most_constants(bifrost::kMaxTuples);
    if (constants_.size() < kRoom) return true;
    bifrost::Constants grown = constants_;
    grown.add(tuple);
    return grown.size() == kRoom;
  }

  void take(const Choice& choice) {
    const std::array passers = {earlier_[0], earlier_[1], choice.pair[0]};
    for (size_t which = 0; which < passers.size(); ++which) {
      if (passers[which] != kNoTask) tasks_[passers[which]].unread -= choice.served[which];
    }
    if (earlier_ != kEmpty) {
      for (const Pipe pipe : kPipes)
        tuples_.back().on(pipe).write = choice.earlier_writes[index_of(pipe)];
    }
    earlier_ = choice.pair;
    if (earlier_[1] != kNoTask && tasks_[earlier_[1]].is_in_message_order)
      result_.effects.back() = tasks_[earlier_[1]].step.effect;
    constants_.add(choice.tuple);
    tuples_.push_back(choice.tuple);
    ++clauses_.back().tuple_count;
  }

  Clauses result_;
  std::vector<Tuple>& tuples_ = result_.program.tuples;
  std::vector<bifrost::Clause>& clauses_ = result_.program.clauses;

  TaskGraph graph_;
  std::vector<Task>& tasks_ = graph_.tasks();
  std::vector<Earliest> earliest_;
  // Those that have nothing left to follow, in order. There are hardly more than there are
  // registers.
  std::vector<TaskIndex> ready_;

  // Of the clause that is being filled.
  Pair earlier_ = kEmpty;
  bifrost::Constants constants_;
  Choice choice_;
};

}  // namespace

Clauses schedule_clauses(const Runs& runs) { return Scheduler().run(runs); }

}  // namespace kiln::mali::codegen
