#include "server/ops/timeline.h"

#include <algorithm>
#include <cmath>

namespace kiln::ops {

void Latencies::add(Duration duration) {
  const double seconds = std::max(std::chrono::duration<double>(duration).count(), kLeastSeconds);
  const auto bucket = static_cast<int>(std::log2(seconds / kLeastSeconds) * kBucketsInDoubling);
  ++buckets_[std::min(bucket, kBuckets - 1)];
  ++count_;
}

void Latencies::add(const Latencies& more) {
  std::ranges::transform(buckets_, more.buckets_, buckets_.begin(), std::plus());
  count_ += more.count_;
}

std::optional<double> Latencies::quantile(double share) const {
  const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(count_)));
  uint64_t seen = 0;
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    seen += buckets_[bucket];
    if (seen != 0 && seen >= rank) {
      return kLeastSeconds * std::exp2((bucket + 0.5) / kBucketsInDoubling);
    }
  }
  return std::nullopt;
}

void Period::add(const Period& later) {
  cached += later.cached;
  compiled += later.compiled;
  failed += later.failed;
  compiles.add(later.compiles);
  waits.add(later.waits);
  for (const auto& [method, more] : later.calls) {
    Calls& sum = calls[method];
    sum.latencies.add(more.latencies);
    sum.errors += more.errors;
    sum.refusals += more.refusals;
  }
  most_queued = std::max(most_queued, later.most_queued);
  store_bytes = later.store_bytes;
  work += later.work;
}

void Timeline::record(absl::FunctionRef<void(Period&)> change) {
  const std::lock_guard lock(mutex_);
  change(latest_);
}

void Timeline::sample(const Gauges& gauges, absl::Time now) {
  const std::lock_guard lock(mutex_);
  latest_.most_queued = gauges.queued;
  latest_.store_bytes = gauges.store_bytes;
  for (const Range& range : kRanges) {
    Periods& periods = periods_[range.index()];
    periods[range.step_of(now)].add(latest_);
    periods.erase(periods.begin(), periods.lower_bound(range.first_step(now)));
  }
  latest_ = {};
}

Timeline::Periods Timeline::periods(const Range& range) const {
  const std::lock_guard lock(mutex_);
  return periods_[range.index()];
}

}  // namespace kiln::ops
