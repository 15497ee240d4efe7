// A queue of tasks, and a thread for each worker process to run them.

#pragma once

#include <kiln/v1/service.pb.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/worker_process.h"

namespace kiln::server {

class WorkerPool {
 public:
  using Task = std::function<void(WorkerProcess&)>;

  struct Load {
    size_t queued = 0;
    size_t running = 0;
    size_t workers = 0;
  };

  // A process starts when its thread first needs it, so a run of cache hits starts none.
  WorkerPool(size_t workers, const WorkerOptions& options);
  ~WorkerPool() { stop(); }

  // Tasks of one priority start in order.
  void submit(v1::Priority priority, Task task);
  // Waits for the running tasks and reaps the processes. No other task runs afterwards.
  void stop();

  Load load() const;

 private:
  void work(const std::stop_token& stopping, const WorkerOptions& options);

  const size_t workers_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<Task> waiting_tasks_;
  std::deque<Task> bulk_tasks_;
  size_t running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace kiln::server
