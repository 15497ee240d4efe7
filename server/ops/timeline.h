// What this process has done over time: its results, its load and how long things took.

#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "server/ops/events.h"
#include "server/ops/ranges.h"

namespace kiln::ops {

// Counts durations in four buckets for each doubling, so a quantile is within a tenth of the truth.
class Latencies {
 public:
  void add(Duration duration);
  void add(const Latencies& more);

  uint64_t count() const { return count_; }
  // In seconds. Nothing if none was counted.
  std::optional<double> quantile(double share) const;

 private:
  // From 10 microseconds to three hours.
  static constexpr double kLeastSeconds = 1e-5;
  static constexpr int kBucketsInDoubling = 4;
  static constexpr int kBuckets = 30 * kBucketsInDoubling;

  std::array<uint32_t, kBuckets> buckets_{};
  uint64_t count_ = 0;
};

// The state of the service at one moment.
struct Gauges {
  uint64_t queued = 0;
  uint64_t running = 0;
  uint64_t workers = 0;
  uint64_t store_bytes = 0;
  uint64_t store_limit_bytes = 0;
  uint64_t disk_free_bytes = 0;
};

// What happened in one step of a chart.
struct Period {
  struct Calls {
    Latencies latencies;
    // Those that failed through the service's fault, and those that it turned away.
    uint64_t errors = 0;
    uint64_t refusals = 0;
  };

  void add(const Period& later);

  uint64_t cached = 0;
  uint64_t compiled = 0;
  uint64_t failed = 0;
  Latencies compiles;
  Latencies waits;
  // By method.
  std::map<std::string, Calls, std::less<>> calls;

  // Of the samples of the gauges.
  uint64_t most_queued = 0;
  uint64_t store_bytes = 0;
  // The time that workers spent on what they finished in the period.
  Duration work{};
};

// For any number of threads.
class Timeline {
 public:
  using Periods = std::map<int64_t, Period>;

  void record(absl::FunctionRef<void(Period&)> change);
  // Adds what was recorded since the last sample to the step of each range that `now` is in.
  void sample(const Gauges& gauges, absl::Time now);

  Periods periods(const Range& range) const;

 private:
  mutable std::mutex mutex_;
  Period latest_;
  std::array<Periods, kRanges.size()> periods_;
};

}  // namespace kiln::ops
