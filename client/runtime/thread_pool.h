// Threads that all run one task, together with the caller.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace kiln::runtime {

class ThreadPool {
 public:
  // Counting the caller's. It has fewer if the system will give no more.
  explicit ThreadPool(uint32_t threads);
  ~ThreadPool();

  uint32_t size() const { return helpers_.size() + 1; }
  // Calls `task(0)`, and `task(thread)` on the helpers that wake before that returns; then waits
  // for those. So the task must claim its work as it goes. It must not throw.
  void run(const std::function<void(uint32_t)>& task);

 private:
  bool join();
  void serve(uint32_t thread);

  const std::function<void(uint32_t)>* task_ = nullptr;
  std::atomic<uint32_t> round_ = 0;
  // The helpers that are in the task, and a top bit while others may still join.
  std::atomic<uint32_t> joined_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace kiln::runtime
