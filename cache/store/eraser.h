// Removes rows from a store that is serving, and spares those that a running call may need.

#pragma once

#include "cache/store.h"

namespace kiln::cache {

// Waits for any other. Make it before looking at the store, and erase rows before their blobs.
class Eraser {
 public:
  explicit Eraser(Store& store);
  Eraser(const Eraser&) = delete;
  ~Eraser();

  // Whether it has been used since this was made, or under a lease that was open then.
  bool is_in_use(std::string_view name) const { return store_.uses().last_use(name) >= horizon_; }

  // Unless it is in use by the time that it is erased, which `flush` brings about at the latest.
  absl::Status erase(std::string_view name);
  // Even if it is in use, unless `is_sound` then finds that a writer has mended it.
  absl::Status erase_damaged(const std::string& name, absl::FunctionRef<bool()> is_sound);
  absl::Status flush();

  uint64_t erased(Table table) const { return erased_[static_cast<uint8_t>(table)]; }

 private:
  absl::Status erase_now(std::span<const std::string> names);

  Store& store_;
  const std::lock_guard<std::mutex> turn_;
  UseLog::Time horizon_;
  std::vector<std::string> pending_;
  std::array<uint64_t, 256> erased_{};
};

}  // namespace kiln::cache
