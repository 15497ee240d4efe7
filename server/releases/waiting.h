// Waits for a worker's answer, but not once the call has been cancelled.

#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <functional>
#include <future>

namespace kiln::server {

inline absl::Status cancelled() { return absl::CancelledError("the call was cancelled"); }

// `answer` is a future, shared or not.
absl::Status wait_for(const auto& answer, const std::function<bool()>& is_cancelled) {
  constexpr std::chrono::milliseconds kCheckInterval(50);
  while (answer.wait_for(kCheckInterval) != std::future_status::ready) {
    if (is_cancelled()) return cancelled();
  }
  return absl::OkStatus();
}

}  // namespace kiln::server
