#include "cache/process.h"

#include <spawn.h>
#include <unistd.h>

#include <csignal>

namespace kiln::cache {

absl::StatusOr<pid_t> spawn(Launch launch) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, launch.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, launch.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, launch.errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!launch.working_folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, launch.working_folder.c_str());
  }

  sigset_t no_signals;
  sigemptyset(&no_signals);
  // If the caller ignores SIGCHLD, the process must still be able to wait for its own children.
  sigset_t child_signal = no_signals;
  sigaddset(&child_signal, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  posix_spawnattr_setsigdefault(&attributes, &child_signal);
  const int apart = launch.stays_in_session ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID;
  posix_spawnattr_setflags(
      &attributes, static_cast<int16_t>(apart | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

  pid_t pid = 0;
  const std::vector<char*> arguments = pointers_to(launch.arguments);
  const int error =
      posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::UnavailableError(std::system_category().message(error));
  return pid;
}

std::filesystem::path sibling_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

}  // namespace kiln::cache
