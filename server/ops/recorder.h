// Turns the daemon's events into metrics, a timeline, and each title's activity.

#pragma once

#include <absl/container/flat_hash_map.h>
#include <kiln/v1/devices.pb.h>

#include <array>
#include <map>
#include <mutex>

#include "server/ops/events.h"
#include "server/ops/journal.h"
#include "server/ops/metrics.h"
#include "server/ops/target_names.h"
#include "server/ops/timeline.h"

namespace kiln::ops {

// A miss that waits for its reason.
struct Unexplained {
  cache::Title title;
  // The one that the device held, which is empty if it held none. Nothing if it did not say.
  std::optional<std::string> release;
  // A v1::Miss, without its count.
  std::string miss;

  auto operator<=>(const Unexplained&) const = default;
};

class Recorder final : public Events {
 public:
  // How many times each happened.
  using Misses = std::map<Unexplained, uint64_t>;

  Recorder(const cache::Store& store, server::Ledger& ledger);
  // Saves what is left.
  ~Recorder() override;

  void call_ended(std::string_view method, absl::StatusCode code, Duration took) override;
  void answered(const server::BatchHeader& batch, const v1::Result& result) override;
  void job_started(Duration waited) override;
  void worked(const Work& work, Duration took) override;
  void device_reported(const v1::Usage& usage) override;

  // Results are too many to record one by one, so they show only after this.
  void count_answers();

  Misses take_misses();
  void count_reason(const cache::Title& title, std::string_view reason, uint64_t misses);

  const TargetNames& names() const { return names_; }
  Metrics& metrics() { return metrics_; }
  Timeline& timeline() { return timeline_; }
  Journal& journal() { return journal_; }

 private:
  struct Answers {
    // Unset for results that were asked for by key.
    std::optional<v1::Target> target;
    std::array<uint64_t, v1::Outcome_ARRAYSIZE> by_outcome{};
  };
  // By title, and then by the digest of the settings.
  using AnswersByTitle =
      absl::flat_hash_map<std::string, absl::flat_hash_map<std::string, Answers>>;

  void count(const cache::Title& title, const Answers& answers);
  void note_error(const cache::Title& title, const v1::Result& result);
  // Returns how many of the report's misses found room.
  uint64_t queue_misses(const cache::Title& title, const v1::Usage& usage);

  const TargetNames names_;
  Metrics metrics_;
  Timeline timeline_;
  Journal journal_;

  // Held until what was taken from `answers_` is recorded.
  std::mutex counting_;
  std::mutex mutex_;
  AnswersByTitle answers_;
  Misses misses_;
};

}  // namespace kiln::ops
