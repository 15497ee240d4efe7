// A real kilnd on a Unix socket of its own, and the `kiln` command against it.

#pragma once

#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/program.h"

namespace kiln::test {

using Arguments = std::vector<std::string>;

// A program of this build, such as "kiln".
std::filesystem::path built_program(std::string_view name);

// Polls until `condition` holds. False if it never did in a minute.
bool eventually(absl::FunctionRef<bool()> condition);

// False for a process that has ended, even if nobody has reaped it.
bool is_alive(pid_t pid);

// Copies kiln and kilnd into `folder`, with `worker` beside them as kiln-worker.
void install_programs(const std::filesystem::path& folder, const std::filesystem::path& worker);

struct DaemonSetup {
  // Besides --data-dir and --listen.
  Arguments flags;
  // Default: the real one.
  std::filesystem::path worker;
  // A command that ends by executing its arguments, which are kilnd and its own.
  Arguments launcher;
};

// Throws if the daemon does not come up.
class Daemon {
 public:
  explicit Daemon(DaemonSetup setup = {});
  ~Daemon();

  ProgramResult stop(int signal = SIGTERM);
  // On the same store and socket.
  void start();

  // `kiln` with --server and the arguments.
  Arguments kiln_command(const Arguments& arguments) const;
  ProgramResult kiln(const Arguments& arguments) const {
    return run_program(kiln_command(arguments));
  }

  std::string address() const { return "unix:" + socket().string(); }
  std::filesystem::path socket() const { return folder_.path() / "kilnd.sock"; }
  std::filesystem::path data_dir() const { return folder_.path() / "data"; }
  const std::filesystem::path& program() const { return program_; }
  const Process& process() const { return *process_; }

 private:
  TempDir folder_;
  DaemonSetup setup_;
  std::filesystem::path program_ = built_program("kilnd");
  std::optional<Process> process_;
};

}  // namespace kiln::test
