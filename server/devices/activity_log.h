// What devices have reported, for each title and target. It is kept in the ledger, where it
// outlasts a restart and all front ends see it.

#pragma once

#include <kiln/v1/devices.pb.h>

#include <list>
#include <mutex>
#include <thread>

#include "cache/title.h"
#include "proto/usage_tally.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

// For any number of threads.
class ActivityLog {
 public:
  // The pairs of title and target that are kept: those last heard from.
  static constexpr size_t kMaxTallies = 256;

  // Saves every few seconds, and when it is destroyed.
  explicit ActivityLog(Ledger& ledger);
  ~ActivityLog();

  // Precondition: the title is as cache::Title names it, and defaults are filled in.
  void add(const v1::Usage& usage);
  // The recent misses are newest first.
  absl::StatusOr<v1::Activity> of(const cache::Title& title) const;

 private:
  // Newest first.
  using Tallies = std::list<protocol::UsageTally>;

  static void add_to(Tallies& tallies, const v1::Usage& usage);
  // What cannot be written stays for the next time.
  absl::Status save();
  absl::Status erase_oldest();

  Ledger& ledger_;
  // Held while tallies are on their way to the ledger, so that a reader sees each once.
  mutable std::mutex saving_;
  mutable std::mutex mutex_;
  Tallies unsaved_;
  std::jthread saver_;
};

}  // namespace kiln::server
