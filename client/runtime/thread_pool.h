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
  // Counting the caller's.
  explicit ThreadPool(uint32_t threads);
  ~ThreadPool();

  uint32_t size() const { return helpers_.size() + 1; }
  // Calls `task(thread)` for each thread from 0 to size() - 1, and waits. It must not throw.
  void run(const std::function<void(uint32_t)>& task);

 private:
  void serve(uint32_t thread);

  // Null tells the helpers to leave.
  const std::function<void(uint32_t)>* task_ = nullptr;
  std::atomic<uint32_t> round_ = 0;
  std::atomic<uint32_t> busy_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace kiln::runtime
