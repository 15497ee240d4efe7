// Where a daemon's state lives: on its own disk, or in a cluster's NATS and bucket.

#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>

#include "cache/store.h"
#include "server/cluster/job_queue.h"
#include "server/cluster/ledger.h"
#include "server/cluster/options.h"
#include "server/releases/key_ring.h"

namespace kiln::server {

// For any number of threads. It must outlive all that uses its parts.
class Backing {
 public:
  // Call it before the process has other threads: it takes S3's secrets out of the environment.
  static absl::StatusOr<std::unique_ptr<Backing>> open(const std::filesystem::path& data_dir,
                                                       const ClusterOptions& options);
  ~Backing();

  cache::Store& store() const { return *store_; }
  // A worker node has a ledger and keys of its own, and never reads the cluster's.
  Ledger& ledger() const;
  KeyRing& keys() const { return *keys_; }
  // Null on one machine.
  JobQueue* queue() const;

  // Whether NATS and the bucket answered when last asked, which is every second. It never waits.
  absl::Status check() const;

 private:
  struct Cluster;

  Backing();

  std::unique_ptr<cache::Store> store_;
  std::unique_ptr<Ledger> own_ledger_;
  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<KeyRing> keys_;
};

}  // namespace kiln::server
