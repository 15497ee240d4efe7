// Where upkeep works: on this node's database, or on the rows that a cluster shares.

#pragma once

#include "cache/store.h"

namespace kiln::server {

// For one thread, and one piece of upkeep. Erase rows before the blobs that they name.
class Site {
 public:
  using Entry = cache::Database::Entry;
  // A check erases only what is damaged.
  enum class Purpose : uint8_t { kCheck, kRemoval };

  static std::unique_ptr<Site> open_own(cache::Store& store);
  // The shared rows in a cluster, and otherwise the same.
  static absl::StatusOr<std::unique_ptr<Site>> open(cache::Store& store, Purpose purpose);
  virtual ~Site() = default;

  virtual absl::Status list(std::string_view prefix, cache::Database::Visit visit) const = 0;
  // The payloads of those that are sound, and never from a cache.
  virtual absl::StatusOr<std::vector<std::optional<std::string>>> read(
      std::span<const std::string> names) const = 0;
  // For a caller that will read all these rows through the store.
  virtual absl::Status prefetch(std::string_view prefix) const = 0;
  virtual absl::StatusOr<uint64_t> bytes() const = 0;

  // Those of a lower one are collected first.
  virtual cache::UseLog::Time last_use(const Entry& row) const = 0;
  virtual bool is_needed_by_call(const Entry& row) const = 0;

  // Unless a call needs it by the time that it is erased, which `flush` brings about at the latest.
  virtual absl::Status erase(const Entry& row) = 0;
  // Even if a call needs it, unless `is_sound` then finds that a writer has mended it.
  virtual absl::Status erase_damaged(const std::string& name,
                                     absl::FunctionRef<bool()> is_sound) = 0;
  virtual absl::Status flush() = 0;
  virtual uint64_t erased(cache::Table table) const = 0;
  // Makes the erasures last. With a goal, it also gives their room back.
  virtual absl::Status finish(std::optional<uint64_t> goal_bytes) = 0;
};

}  // namespace kiln::server
