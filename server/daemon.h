// The whole service: a store, a scheduler, and the gRPC server in front of them.

#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>

#include "proto/address.h"
#include "server/access/options.h"
#include "server/cluster/options.h"
#include "server/mesa/options.h"
#include "server/worker_process.h"

namespace kiln::server {

struct DaemonOptions {
  std::filesystem::path data_dir;
  protocol::Address listen;
  std::optional<protocol::Address> http;
  size_t workers;
  uint64_t max_bytes;
  std::chrono::duration<double> stall_time{600};
  WorkerOptions worker;
  AccessOptions access;
  ClusterOptions cluster;
  MesaOptions mesa;
};

// Serves until it is destroyed, which cancels all calls, reaps the workers and closes the store.
class Daemon {
 public:
  static absl::StatusOr<std::unique_ptr<Daemon>> start(const DaemonOptions& options);
  virtual ~Daemon() = default;

  // With the port that the system chose, if asked for port 0.
  virtual protocol::Address address() const = 0;
  // The time since the last call ended, or zero while one runs.
  virtual std::chrono::steady_clock::duration idle_time() const = 0;

  // Takes no more calls, and lets those that are running go on.
  virtual void begin_draining() = 0;
  // Call it until it returns false, when no call or job is left.
  virtual bool continue_draining() = 0;
};

}  // namespace kiln::server
