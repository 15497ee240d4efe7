#include "tests/support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "cache/process.h"

namespace kiln::test {
namespace {

pid_t spawn(std::vector<std::string> command, const TempDir& outputs) {
  const std::vector<char*> argv = cache::pointers_to(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const auto& [descriptor, name] : {std::pair{STDOUT_FILENO, "out"}, {STDERR_FILENO, "err"}}) {
    posix_spawn_file_actions_addopen(&actions, descriptor, (outputs / name).c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
    throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const Environment& environment) {
  std::vector<std::string> arguments = {"env"};
  for (const auto& [name, value] : environment) {
    arguments.push_back(std::string(name).append("=").append(value));
  }
  arguments.insert(arguments.end(), command.begin(), command.end());
  pid_ = spawn(std::move(arguments), outputs_);
}

Process::~Process() {
  if (pid_) stop(SIGKILL);
}

ProgramResult Process::wait() {
  const int exit_code = wait_for(std::exchange(pid_, std::nullopt).value());
  return {exit_code, out(), err()};
}

ProgramResult Process::stop(int signal) {
  kill(pid(), signal);
  return wait();
}

ProgramResult run_program(const std::vector<std::string>& command, const Environment& environment) {
  return Process(command, environment).wait();
}

}  // namespace kiln::test
