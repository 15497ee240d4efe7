// The daemon's handle on one worker process, which it starts, watches and replaces.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/internal/worker.pb.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "server/supervised_process.h"

namespace kiln::server {

struct WorkerOptions {
  std::filesystem::path program;
  // For each request.
  std::chrono::duration<double> time_limit = std::chrono::seconds(60);
  uint64_t memory_limit_mib = 2048;
  CpuPriority priority = CpuPriority::kNormal;
};

// For one thread, which must outlive the process: the kernel kills a worker whose starter is gone.
class WorkerProcess {
 public:
  explicit WorkerProcess(WorkerOptions options) : options_(std::move(options)) {}

  // False before the first call, and once the process has gone with all that it had loaded.
  bool is_running() { return process_.is_running(); }

  // Starts a process if none is running. Fails, leaving none, if it dies, passes a limit or is no
  // longer wanted (Cancelled). The compiler's refusals are replies, not failures.
  absl::StatusOr<internal::WorkerReply> call(const internal::WorkerRequest& request,
                                             StillWanted still_wanted);

  // A title's native code can read and damage its process. So that is never one which has served
  // another purpose, or will. With no title, the process is for Kiln's own code alone.
  void lend_to(const std::optional<std::string>& title);
  // The next call starts another process.
  void retire() { process_.stop(); }

  const WorkerOptions& options() const { return options_; }

 private:
  friend class ModuleSession;

  absl::Status start(StillWanted still_wanted);

  const WorkerOptions options_;
  std::optional<std::string> borrower_;
  // What its session called the last module that was sent.
  std::string module_name_;
  SupervisedProcess process_{options_.priority};
};

// A run of requests about one module, which is sent only when the worker lacks it.
class ModuleSession {
 public:
  // `borrower` is as for lend_to.
  ModuleSession(WorkerProcess& worker, const std::string& module,
                const std::optional<std::string>& borrower = {})
      : worker_(worker), module_(module) {
    worker.lend_to(borrower);
  }

  // Sessions of one name that follow each other share the reading and validating of their module.
  // The name must tell titles apart too, or the time that is saved would show another's content.
  void set_name(std::string name);

  // Here a refusal is a failure too.
  absl::StatusOr<internal::WorkerReply> ask(internal::WorkerRequest request,
                                            StillWanted still_wanted);

  // Whether every failure so far was a refusal, and so would happen again.
  bool is_repeatable() const { return repeatable_; }
  // The errors and warnings from building the module, if it is a program.
  const std::string& log() const { return log_; }

 private:
  WorkerProcess& worker_;
  const std::string& module_;
  std::string name_;
  std::string log_;
  bool loaded_ = false;
  bool repeatable_ = true;
};

}  // namespace kiln::server
