// The daemon's handle on a sandboxed process that runs a device's Mesa driver with no GPU.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <kiln/internal/replay.pb.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "mesa/entry.h"
#include "mesa/shelf.h"
#include "server/supervised_process.h"

namespace kiln::mesa {

struct HostOptions {
  // Each host makes a private folder in here, and removes it. Default: the temporary folder.
  std::filesystem::path scratch;
  // For each pipeline.
  std::chrono::duration<double> time_limit = std::chrono::seconds(60);
  uint64_t memory_limit_mib = 2048;
  server::CpuPriority priority = server::CpuPriority::kNormal;
  // For kernels with no Landlock. The driver can then read all that kilnd can.
  bool leaves_files_unconfined = false;
};

struct Replayed {
  // Only OUTCOME_FAILED (a crash, a limit, an error of the driver's) may differ on another try.
  internal::ReplayReply::Outcome outcome;
  // Printable, and short.
  std::string message;
  // If it was built: all that a new process reads to make its device and this pipeline, whatever
  // the host did before, and the envelope. Two builds may give one key different
  // bytes, and either will do.
  std::vector<Entry> entries;
};

// A pipeline may take over the process, so a host must only ever serve one title. For one thread
// at a time. The process starts when it is needed, and again after a crash.
class Host {
 public:
  // `build` is what the shelf found for `profile`, which has passed check_profile.
  Host(v1::DriverProfile profile, DriverBuild build, HostOptions options);
  ~Host();

  // Fails if no pipeline could be replayed: FailedPrecondition if the driver does not start or is
  // not the device's, and Cancelled if `still_wanted` says no.
  absl::StatusOr<Replayed> replay(const internal::ReplayRequest& request,
                                  absl::FunctionRef<bool()> still_wanted);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kiln::mesa
