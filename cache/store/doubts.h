// A node's copies of rows that the bucket has lost, but that a running call keeps from being
// erased. Lookups pass over them, so that a purged result is not served for as long as it is
// popular.

#pragma once

#include <absl/container/flat_hash_set.h>

#include <atomic>
#include <mutex>

#include "cache/store/rows.h"

namespace kiln::cache {

// For any number of threads. While there are none, it costs no lock.
class Doubts {
 public:
  bool has(std::string_view name) const {
    if (is_empty_) return false;
    const std::lock_guard lock(mutex_);
    return rows_.contains(id_of(name));
  }

  void add(std::string_view name) {
    const std::lock_guard lock(mutex_);
    rows_.insert(id_of(name));
    is_empty_ = false;
  }

  void remove(std::string_view name) {
    if (is_empty_) return;
    const std::lock_guard lock(mutex_);
    rows_.erase(id_of(name));
    is_empty_ = rows_.empty();
  }

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_set<RowId> rows_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace kiln::cache
