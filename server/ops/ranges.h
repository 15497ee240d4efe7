// The stretches of time that the dashboard's charts cover.

#pragma once

#include <absl/time/time.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace kiln::ops {

struct Range {
  std::string_view name;
  int64_t step_seconds;
  int64_t steps;

  // A step is named by when it began, in seconds since 1970.
  int64_t step_of(absl::Time time) const {
    return absl::ToUnixSeconds(time) / step_seconds * step_seconds;
  }
  int64_t first_step(absl::Time now) const { return step_of(now) - (steps - 1) * step_seconds; }
  // Precondition: it is one of kRanges.
  size_t index() const;
};

// Stored activity has a track for each, in this order.
inline constexpr std::array kRanges = {Range{"10m", 10, 60}, Range{"1h", 60, 60},
                                       Range{"24h", 20 * 60L, 72}, Range{"7d", 2 * 3600L, 84}};

inline size_t Range::index() const { return this - kRanges.data(); }

}  // namespace kiln::ops
