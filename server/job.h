// A request that needs a worker, on its way through the scheduler.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "server/request.h"

namespace kiln::server {

// One thread at a time has a job: whichever took it from a queue, a flight or the committer.
// Only a Turn shares it.
struct Job {
  using Clock = std::chrono::steady_clock;

  Request request;
  Results results;
  // Made by this compiler. Without one, the results have no keys yet.
  std::optional<internal::ModuleRecord> record;
  // Whether the store holds the module with a current record.
  bool module_is_stored = false;
  // Whether all its failures would happen again.
  bool repeatable = true;

  // What the job counts for in a budget.
  size_t cost = 0;
  std::stop_token cancelled;
  // When it first has a worker, and after each piece of work on a result. The scheduler sets both.
  std::function<void()> started;
  std::function<void(const v1::Result&, Clock::duration took)> worked;
  // Called once, from any thread; perhaps never, if the job is cancelled.
  std::function<void(Results)> done;
};

using JobPtr = std::shared_ptr<Job>;

// For a failure that is no fault of the module.
void fail_open_results(Job& job, const absl::Status& failure);

}  // namespace kiln::server
