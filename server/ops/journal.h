// Keeps each title's activity in the ledger, where it outlasts a restart and all front ends see it.

#pragma once

#include <map>
#include <mutex>

#include "cache/title.h"
#include "server/cluster/ledger.h"
#include "server/ops/activity.h"

namespace kiln::ops {

// For any number of threads.
class Journal {
 public:
  using Activities = std::map<cache::Title, TitleActivity>;

  explicit Journal(server::Ledger& ledger) : ledger_(ledger) {}

  // Only in memory, until the next `save`.
  void add(const cache::Title& title, absl::FunctionRef<void(TitleActivity&)> append);
  // What cannot be written stays for the next time.
  absl::Status save();
  // Erases the records of titles that have been silent for so long that nothing is left.
  absl::Status sweep();

  // These save first, and give tidy records.
  absl::StatusOr<TitleActivity> read(const cache::Title& title);
  absl::StatusOr<Activities> read_all(absl::FunctionRef<bool(const cache::Title&)> is_wanted);

 private:
  struct Unsaved {
    TitleActivity activity;
    size_t additions = 0;
  };

  absl::Status save(const cache::Title& title);

  server::Ledger& ledger_;
  // Held while activity is on its way to the ledger, so that no reader misses it.
  std::mutex saving_;
  std::mutex mutex_;
  std::map<cache::Title, Unsaved> unsaved_;
};

}  // namespace kiln::ops
