// Runs the scheduler's replay tasks on this node, in hosts that it keeps for a while between them.

#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "mesa/host.h"
#include "server/mesa/options.h"
#include "server/worker_process.h"

namespace kiln::server {

// For any number of threads. It never has more hosts than there have been replays at once.
class Replayer {
 public:
  // Hosts get the workers' limits, and folders in `scratch`, which is emptied.
  Replayer(const MesaOptions& options, const WorkerOptions& limits,
           const std::filesystem::path& scratch);

  const mesa::Shelf& shelf() const { return shelf_; }

  // From a ReplayTask to a ReplayAnswer. It fails as Host::replay does.
  absl::StatusOr<std::string> run(const std::string& task, WorkerProcess& /*unused*/,
                                  StillWanted still_wanted);

 private:
  using Clock = std::chrono::steady_clock;

  struct Idle {
    std::string setting;
    std::unique_ptr<mesa::Host> host;
    Clock::time_point since;
  };

  absl::StatusOr<std::unique_ptr<mesa::Host>> take_host(const std::string& setting);
  void end_idle_hosts(const std::stop_token& stop);

  const mesa::Shelf shelf_;
  const mesa::HostOptions host_options_;

  std::mutex mutex_;
  std::condition_variable_any has_idle_;
  // The longest idle first.
  std::list<Idle> idle_;
  std::jthread ender_{[this](const std::stop_token& stop) { end_idle_hosts(stop); }};
};

}  // namespace kiln::server
