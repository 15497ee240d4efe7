// After a server has failed to answer, calls fail at once for a moment. Otherwise each item of a
// long batch would wait out the same outage.

#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <mutex>

namespace kiln::cache {

// For any number of threads.
class Breaker {
 public:
  absl::Status check() const {
    const std::lock_guard lock(mutex_);
    return Clock::now() < open_until_ ? cause_ : absl::OkStatus();
  }

  absl::Status trip(absl::Status cause) {
    const std::lock_guard lock(mutex_);
    open_until_ = Clock::now() + std::chrono::milliseconds(500);
    return cause_ = std::move(cause);
  }

 private:
  using Clock = std::chrono::steady_clock;

  mutable std::mutex mutex_;
  Clock::time_point open_until_;
  absl::Status cause_;
};

}  // namespace kiln::cache
