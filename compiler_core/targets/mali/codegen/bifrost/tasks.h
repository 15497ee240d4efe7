// The instructions of one run as the clause scheduler sees them: where each can go, and what it
// must follow.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler_core/targets/mali/bifrost/program.h"
#include "compiler_core/targets/mali/codegen/runs.h"

namespace kiln::mali::codegen {

// A place in the run's order.
using TaskIndex = uint32_t;
inline constexpr TaskIndex kNoTask = ~0U;

// How far after one task another must come, at the least.
enum class Gap : uint8_t { kNone, kTuple, kClause };

struct Task {
  // Its `destination` is only for a message.
  Step step;
  std::array<bifrost::Encoded, 2> by_pipe;
  // The register of a result that goes through a port.
  std::optional<uint8_t> result;
  // Whether the next task is the ADD half of its tuple. That one then has no edges of its own.
  bool has_partner = false;
  bool is_partner = false;
  // Whether it takes a clause's place for a message.
  bool is_in_message_order = false;

  // What made each source, if that is in this run.
  std::array<TaskIndex, kMaxSources> makers = {kNoTask, kNoTask, kNoTask, kNoTask};
  // The reads of its result that have not been served in passing. A later run counts as one.
  uint32_t unread = 1;
  uint32_t waits_for = 0;
};

class TaskGraph {
 public:
  // Forgets the last run.
  void build(const Run& run);

  std::vector<Task>& tasks() { return tasks_; }
  void for_each_follower(TaskIndex task, auto&& visit) const {
    for (uint32_t at = first_edges_[task]; at != kNoTask; at = edges_[at].next)
      visit(edges_[at].task, edges_[at].gap);
  }

 private:
  // An entry of a linked list.
  struct Edge {
    TaskIndex task = kNoTask;
    uint32_t next = kNoTask;
    Gap gap = Gap::kNone;
  };
  struct RegisterState {
    TaskIndex writer = kNoTask;
    uint32_t first_reader = kNoTask;
    // For a message's result: the last message that was sent before anything read it.
    TaskIndex last_sent = kNoTask;
    bool has_died = false;
  };

  void add_task(const Step& step);
  void add_halves(const Step& step);
  void link(TaskIndex first, TaskIndex end);
  void follow(TaskIndex earlier, TaskIndex later, Gap gap);
  void read(TaskIndex task, unsigned number, Gap gap);
  void write(TaskIndex task, unsigned number);
  void keep_order(TaskIndex task);
  bool is_message(TaskIndex task) const;

  std::vector<Task> tasks_;
  std::vector<uint32_t> first_edges_;
  std::vector<Edge> edges_;
  std::array<RegisterState, kRegisterCount> registers_;
  TaskIndex last_message_ = kNoTask;
  TaskIndex last_fence_ = kNoTask;
};

}  // namespace kiln::mali::codegen
