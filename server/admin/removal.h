// Collecting and purging. Both choose results and modules, spare those that a release or a running
// call needs, and then sweep away what nothing refers to.

#pragma once

#include <kiln/v1/admin.pb.h>

#include "cache/store.h"

namespace kiln::server {

// One at a time, with the rest of upkeep.
// In a cluster, `collect` and `purge` work on the bucket, and `collect_own` on this node's cache.
absl::StatusOr<v1::Removal> collect(cache::Store& store, uint64_t budget);
absl::StatusOr<v1::Removal> collect_own(cache::Store& store, uint64_t budget);
absl::StatusOr<v1::Removal> purge(cache::Store& store, const v1::PurgeRequest& request);

}  // namespace kiln::server
