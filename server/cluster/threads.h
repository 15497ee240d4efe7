// Threads for work that mostly waits on the network.

#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace kiln::server {

// False if it was stopped.
inline bool pause_for(std::chrono::duration<double> time, const std::stop_token& stop) {
  std::mutex idle;
  std::unique_lock lock(idle);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

// Runs `step` after each interval, for as long as the result lives.
[[nodiscard]] inline std::jthread repeat(std::chrono::duration<double> interval,
                                         std::function<void()> step) {
  return std::jthread([interval, step = std::move(step)](const std::stop_token& stop) {
    while (pause_for(interval, stop)) step();
  });
}

// Starts threads as tasks need them. The caller bounds how many tasks wait.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}
  ~ThreadPool() { stop(); }

  void submit(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (is_stopped_) return;
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_ && threads_.size() < max_threads_) {
      threads_.emplace_back([this] { work(); });
    }
    changed_.notify_one();
  }

  // Waits for the running tasks, and drops the rest.
  void stop() {
    std::unique_lock lock(mutex_);
    is_stopped_ = true;
    changed_.notify_all();
    const std::vector<std::jthread> ending = std::exchange(threads_, {});
    lock.unlock();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      ++idle_;
      changed_.wait(lock, [&] { return is_stopped_ || !tasks_.empty(); });
      --idle_;
      if (is_stopped_) return;
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
  }

  const size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_ = 0;
  bool is_stopped_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace kiln::server
