// Limits how often, and how many times at once, each of many callers may come.

#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace kiln::server {

// For any number of threads. A caller that has been quiet takes no memory.
class Throttle {
  struct Account;

 public:
  using Clock = std::chrono::steady_clock;
  // Held while the call runs.
  using Pass = std::shared_ptr<const Account>;

  // A caller may use this long's worth of its rate in one burst.
  static constexpr std::chrono::seconds kBurst{10};
  // Each running call has a thread.
  static constexpr int kMaxAtOnce = 256;

  // Fails with RESOURCE_EXHAUSTED. A rate of zero is no limit of either kind.
  absl::StatusOr<Pass> enter(const std::string& caller, uint64_t per_second,
                             Clock::time_point now = Clock::now());

  size_t count_accounts() const;

 private:
  struct Account {
    // When its past calls will have been paid for, at its rate.
    Clock::time_point settled;
  };

  void forget_the_quiet(Clock::time_point now);

  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Account>> accounts_;
  size_t next_sweep_ = 0;
};

}  // namespace kiln::server
