// A child process that answers messages on a socket, and is held to limits while it does.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>
#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cache/file.h"

namespace kiln::server {

using StillWanted = absl::FunctionRef<bool()>;

// A process of idle priority runs only when no other wants its core. Its waits for one do not count
// against its time limit.
enum class CpuPriority : uint8_t { kNormal, kIdle };

// For one thread at a time.
class SupervisedProcess {
 public:
  struct Limits {
    std::chrono::duration<double> time;
    uint64_t memory_mib;
  };

  static constexpr std::chrono::seconds kStartTimeLimit{60};

  explicit SupervisedProcess(CpuPriority priority = CpuPriority::kNormal) : priority_(priority) {}
  SupervisedProcess(const SupervisedProcess&) = delete;
  ~SupervisedProcess() { stop(); }

  // The socket is its standard input, and all that it prints goes to `output`.
  absl::Status start(std::vector<std::string> arguments, int output);
  // Whether it was started, and has not been seen to end.
  bool is_started() const { return pid_.has_value(); }
  // This also looks.
  bool is_running();
  void stop();

  // Sends `request`, if there is one, and reads the reply. Fails, leaving no process, if it dies,
  // passes a limit or is no longer wanted (Cancelled).
  absl::Status exchange(const google::protobuf::MessageLite* request,
                        google::protobuf::MessageLite& reply, const Limits& limits,
                        StillWanted still_wanted);

 private:
  // Returns the wait status.
  int reap();

  const CpuPriority priority_;
  std::optional<pid_t> pid_;
  cache::Descriptor socket_;
};

}  // namespace kiln::server
