// What a lookup in the store gives: the thing, its absence, or an outage that hides which.

#pragma once

#include <absl/status/status.h>

#include <optional>
#include <utility>

namespace kiln::cache {

template <typename T>
class Found : public std::optional<T> {
 public:
  Found() = default;
  Found(std::nullopt_t) {}
  Found(T value) : std::optional<T>(std::move(value)) {}
  // An OK status makes a plain absence.
  Found(absl::Status outage) : outage_(std::move(outage)) {}

  // Unavailable, if the bucket or NATS did not answer. Never on one machine.
  const absl::Status& outage() const { return outage_; }
  // Why there is no value: the outage, or else what the caller makes of an absence.
  absl::Status failure(const absl::Status& if_absent) const {
    return outage_.ok() ? if_absent : outage_;
  }

 private:
  absl::Status outage_;
};

}  // namespace kiln::cache
