#include "server/worker_pool.h"

#include <utility>

namespace kiln::server {

WorkerPool::WorkerPool(size_t workers, const WorkerOptions& options) : workers_(workers) {
  for (size_t i = 0; i < workers; ++i) {
    threads_.emplace_back(
        [this, options](const std::stop_token& stopping) { work(stopping, options); });
  }
}

void WorkerPool::submit(v1::Priority priority, Task task) {
  const std::lock_guard lock(mutex_);
  (priority == v1::PRIORITY_WAITING ? waiting_tasks_ : bulk_tasks_).push_back(std::move(task));
  has_task_.notify_one();
}

void WorkerPool::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

WorkerPool::Load WorkerPool::load() const {
  const std::lock_guard lock(mutex_);
  return {.queued = waiting_tasks_.size() + bulk_tasks_.size(),
          .running = running_,
          .workers = workers_};
}

void WorkerPool::work(const std::stop_token& stopping, const WorkerOptions& options) {
  WorkerProcess worker(options);
  const auto any_task = [&] { return !waiting_tasks_.empty() || !bulk_tasks_.empty(); };
  std::unique_lock lock(mutex_);
  while (has_task_.wait(lock, stopping, any_task) && !stopping.stop_requested()) {
    std::deque<Task>& queue = waiting_tasks_.empty() ? bulk_tasks_ : waiting_tasks_;
    Task task = std::move(queue.front());
    queue.pop_front();
    ++running_;
    lock.unlock();
    std::exchange(task, nullptr)(worker);
    lock.lock();
    --running_;
  }
}

}  // namespace kiln::server
