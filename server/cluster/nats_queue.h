// The cluster's queue, as two of JetStream's: one of orders, and one of answers. A worker node
// acknowledges an order only once its answer is stored, so no single death loses either.

#pragma once

#include "cache/s3/bucket.h"
#include "server/cluster/job_queue.h"
#include "server/cluster/nats.h"

namespace kiln::server {

// Where the bucket holds what belongs to single jobs, and for how long that may be needed.
constexpr const char* kParcelPrefix = "parcels/";
constexpr std::chrono::hours kLongestJob(6);

// `build` names the compiler: an order goes only to a node with the same one.
absl::StatusOr<std::unique_ptr<JobQueue>> open_nats_queue(Nats& nats, cache::s3::Bucket& bucket,
                                                          const ClusterOptions& options,
                                                          const std::string& build);

}  // namespace kiln::server
