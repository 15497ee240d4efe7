// The compiles that devices' misses cause. They belong to no call, so they go on when it has ended.

#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "server/scheduler.h"

namespace kiln::server {

// For any number of threads.
class Errands {
 public:
  // Of each priority, at once. Equal requests count as one.
  static constexpr size_t kMaxErrands = 1024;

  explicit Errands(Scheduler& scheduler);
  // Cancels them all.
  ~Errands();

  // The results are ready at once if no worker is needed. Fails if there are too many errands, or
  // if one is needed and `permit` refuses it.
  absl::StatusOr<std::shared_future<Results>> start(Request request,
                                                    absl::FunctionRef<absl::Status()> permit);

 private:
  // Jobs may end after the Errands have.
  struct Running {
    std::mutex mutex;
    std::map<v1::Priority, std::map<cache::Digest, std::shared_future<Results>>> errands;
  };

  void submit_bulk_jobs(const std::stop_token& stop);

  Scheduler& scheduler_;
  std::stop_source cancellation_;
  const std::shared_ptr<Running> running_ = std::make_shared<Running>();

  // A farm may keep the bulk queue full for hours, so a thread waits in the devices' place.
  std::deque<JobPtr> bulk_jobs_;
  std::condition_variable_any has_bulk_job_;
  std::jthread submitter_;
};

}  // namespace kiln::server
