// The daemon's HTTP port, and the threads that keep its figures up to date.

#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>

#include "proto/address.h"
#include "server/access/guard.h"
#include "server/ops/timeline.h"
#include "server/releases/catalogue.h"
#include "server/scheduler.h"

namespace kiln::ops {

class Recorder;

// The parts of the daemon that are shown. They outlive the monitor.
struct Watched {
  const cache::Store& store;
  const server::Catalogue& catalogue;
  server::Scheduler& scheduler;
  server::Guard& guard;
  uint64_t max_bytes;
  // Why the daemon cannot take work, such as an outage of its bucket. It never waits.
  std::function<absl::Status()> check_ready = absl::OkStatus;

  Gauges read_gauges() const;
};

// Serves until it is destroyed.
class Monitor {
 public:
  static absl::StatusOr<std::unique_ptr<Monitor>> start(const protocol::Address& address,
                                                        Recorder& recorder, Watched daemon);
  virtual ~Monitor() = default;

  // From now on the daemon is alive, but not ready.
  virtual void begin_draining() = 0;
};

}  // namespace kiln::ops
