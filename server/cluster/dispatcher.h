// A scheduler's two ends of the cluster's queue: it sends this node's jobs to any node, and runs
// those that this node takes.

#pragma once

#include <stop_token>

#include "server/cluster/job_queue.h"
#include "server/cluster/threads.h"
#include "server/scheduler.h"

namespace kiln::internal {
class Order;
}

namespace kiln::server {

class Dispatcher {
 public:
  Dispatcher(Scheduler& scheduler, JobQueue& queue) : scheduler_(scheduler), queue_(queue) {}

  void take_jobs(size_t workers);
  // Cancels the jobs that it took, so that they go to other nodes.
  void close();

  // Whether this node's cache can answer, so that a lookup will not wait for the bucket.
  bool has_copies_for(const Request& request) const;
  // Consults the bucket on another thread, and sends what is left.
  void submit(JobPtr job);
  void submit_task(std::string request, std::stop_token cancelled, Scheduler::TaskDone done);

 private:
  // Enough to hide the bucket's latency.
  static constexpr size_t kThreads = 32;

  void send(const JobPtr& job);
  void receive(Job& job, const absl::StatusOr<std::string>& answer);
  void take(JobQueue::Delivery delivery);
  void take_compile(internal::Order& order, JobQueue::Delivery delivery);

  Scheduler& scheduler_;
  JobQueue& queue_;
  std::stop_source closing_;
  // Apart, so that a waiting device is never behind bulk lookups.
  ThreadPool bulk_senders_{kThreads};
  ThreadPool waiting_senders_{kThreads};
};

}  // namespace kiln::server
