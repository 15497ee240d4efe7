// What the nodes of a cluster share, as a store sees it. The store's database is then its cache.

#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cache/store/database.h"
#include "cache/store/found.h"

namespace kiln::cache {

// Keeps other nodes out while it lives.
class Lock {
 public:
  virtual ~Lock() = default;
  // Fails if it has lapsed, as it does when its holder is cut off. Otherwise it lasts a lease more.
  virtual absl::Status check() const = 0;
};

// For any number of threads. Values have their seals, and calls on many rows work in parallel.
class SharedRows {
 public:
  virtual ~SharedRows() = default;

  virtual std::vector<Found<std::string>> get(std::span<const std::string> names) = 0;
  // Of one table, in no order.
  virtual absl::Status list(std::string_view prefix, Database::Visit visit) = 0;
  // Durable on return. After a failure some may be there, but none without the rows it refers to.
  virtual absl::Status put(std::span<const Database::Row* const> rows) = 0;
  virtual absl::Status erase(std::span<const std::string> names) = 0;
  virtual absl::StatusOr<std::unique_ptr<Lock>> lock(const std::string& name) = 0;

  // While it is held, no root gains a reference, and nobody else removes rows.
  virtual absl::StatusOr<std::unique_ptr<Lock>> lock_for_upkeep() = 0;
  // Returns the time now, as listings give it, once the writes that are under way have had time to
  // end. A row that is written later may still be waiting for the row that will refer to it.
  virtual absl::StatusOr<int64_t> prepare_removal() = 0;
  // Has every node drop its copies of what was erased: this one before it returns.
  virtual absl::Status announce_removal() = 0;
};

}  // namespace kiln::cache
