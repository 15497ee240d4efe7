// Keeps a node's cache from holding what has been removed from the bucket.

#pragma once

#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "cache/s3/bucket.h"
#include "cache/store/eraser.h"

namespace kiln::server {

// For any number of threads.
class Copies {
 public:
  Copies(cache::Store& store, cache::s3::Bucket& bucket);

  // If there has been a removal since the last time, even before a restart, it lists the bucket and
  // drops the copies that are not there. Those that calls need are dropped by a later refresh.
  absl::Status refresh();

 private:
  absl::Status find_strays();
  absl::StatusOr<absl::flat_hash_set<cache::RowId>> find_needed(const cache::Eraser& eraser);
  absl::Status drop_strays();

  cache::Store& store_;
  cache::s3::Bucket& bucket_;
  const std::filesystem::path generation_file_;

  std::mutex mutex_;
  std::string generation_;
  // Copies that the bucket lacks, and when to try again to drop them.
  std::vector<std::string> strays_;
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace kiln::server
