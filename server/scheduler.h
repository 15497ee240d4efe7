// Takes a request from the queue, through a worker, into the store, and back to its caller.
//
// A job runs in turns. In each it compiles the open results that no other job has in flight, and
// commits them together. If any are left, it follows one of those flights, then takes another turn.
// Idle workers help with a long turn. In a cluster, the turns are taken by the scheduler of
// whichever node gets the job.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/budget.h"
#include "server/committer.h"
#include "server/flights.h"
#include "server/job.h"
#include "server/ops/events.h"
#include "server/refusal_memory.h"
#include "server/worker_pool.h"

namespace kiln::server {

class Dispatcher;
class JobQueue;
class Turn;

// For any number of threads. Cancel every job before destroying it.
class Scheduler {
 public:
  // Work other than a compile that any node can do: one message in, and one out.
  using TaskRunner = std::function<absl::StatusOr<std::string>(const std::string& request,
                                                               WorkerProcess&, StillWanted)>;
  using TaskDone = std::function<void(absl::StatusOr<std::string>)>;

  struct Setup {
    size_t workers;
    WorkerOptions worker;
    ops::Events& events;
    // Null on one machine.
    JobQueue* queue = nullptr;
    // It runs on the workers' threads, and holds one of them meanwhile.
    TaskRunner run_task;
  };

  Scheduler(cache::Store& store, Setup setup);
  ~Scheduler();

  // Answers what it can at once. Returns whether the job must be submitted for the rest.
  bool prepare(Job& job) const;
  // Waits while the queue is full. A job that is cancelled by then is dropped.
  void submit(JobPtr job);

  // These wait for a worker of this node, and for the answer.
  absl::StatusOr<internal::ModuleRecord> describe_module(const std::string& module,
                                                         StillWanted still_wanted);
  absl::StatusOr<std::string> inspect(const v1::InspectRequest& request, StillWanted still_wanted);

  // Both are bulk work, of which the caller bounds how much is queued. `done` is as a job's.
  void submit_task(std::string request, std::stop_token cancelled, TaskDone done);
  // For work that must stay on this node.
  void submit_bulk(WorkerPool::Task task) { pool_.submit(v1::PRIORITY_BULK, std::move(task)); }

  // Of the whole service.
  WorkerPool::Load load() const;

  // Takes no more jobs from other nodes, and finishes those that it has.
  void begin_draining();
  bool is_drained() const;

 private:
  friend class Dispatcher;
  // A helper leaves a turn as soon as other work has to wait for a worker.
  enum class Hand : uint8_t { kOwner, kHelper };

  bool consult(Job& job) const;
  void run_task_here(std::string request, std::stop_token cancelled, TaskDone done,
                     std::function<void()> started);
  void enqueue(JobPtr job, v1::Priority priority);
  void take_turn(const JobPtr& job, WorkerProcess& worker);
  bool recover_module(Job& job) const;
  void work_on(const std::shared_ptr<Turn>& turn, ModuleSession& session, Hand hand);
  void settle(Turn& turn, ModuleSession& session, v1::Result& result);
  void commit(Turn& turn);
  void land(const Job& leader, const v1::Result& result);
  void finish_or_follow(const JobPtr& job);
  void finish(Job& job);
  void release(Job& job);
  void report(const Job& job, const v1::Result& result, Job::Clock::duration took);
  Budget& budget_of(const Job& job);

  cache::Store& store_;
  const Setup setup_;
  RefusalMemory refusals_;
  Flights flights_;
  // Apart, so that a full bulk queue never keeps a waiting device out.
  Budget bulk_budget_;
  Budget waiting_budget_;
  WorkerPool pool_;
  Committer committer_;
  // Null on one machine.
  std::unique_ptr<Dispatcher> dispatcher_;
};

}  // namespace kiln::server
