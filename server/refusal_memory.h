// Refusals are never stored, yet a build that runs again should not pay for them again. So the
// daemon keeps the recent ones in memory.

#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "server/request.h"

namespace kiln::server {

class RefusalMemory {
 public:
  // Only if some of the results are failures, all of which would happen again.
  void remember(const Request& request, Results results);
  // The results that had succeeded come back open, as only the store can vouch for those.
  std::optional<Results> recall(const Request& request) const;

 private:
  using Generation = std::map<cache::Digest, Results>;

  // When the new generation is full, it replaces the old.
  mutable std::mutex mutex_;
  Generation old_;
  Generation new_;
  size_t new_bytes_ = 0;
};

}  // namespace kiln::server
