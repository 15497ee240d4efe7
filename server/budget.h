// Back-pressure: a number of bytes that callers wait for.

#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <stop_token>

namespace kiln::server {

class Budget {
 public:
  explicit Budget(size_t capacity) : capacity_(capacity) {}

  // False if cancelled. Any cost gets in while there is room, so large ones are never starved.
  bool acquire(size_t cost, const std::stop_token& cancelled) {
    std::unique_lock lock(mutex_);
    if (!has_room_.wait(lock, cancelled, [&] { return used_ < capacity_; })) return false;
    used_ += cost;
    return true;
  }

  void release(size_t cost) {
    const std::lock_guard lock(mutex_);
    used_ -= cost;
    if (used_ < capacity_) has_room_.notify_all();
  }

  bool is_unused() const {
    const std::lock_guard lock(mutex_);
    return used_ == 0;
  }

 private:
  const size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_room_;
  size_t used_ = 0;
};

}  // namespace kiln::server
