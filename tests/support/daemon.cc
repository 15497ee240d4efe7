#include "tests/support/daemon.h"

#include <chrono>
#include <stdexcept>
#include <thread>

#include "cache/file.h"
#include "proto/address.h"

namespace kiln::test {

namespace fs = std::filesystem;

fs::path built_program(std::string_view name) { return fs::path(KILN_PROGRAM_DIR) / name; }

bool eventually(absl::FunctionRef<bool()> condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

bool is_alive(pid_t pid) {
  const auto status = cache::read_file("/proc/" + std::to_string(pid) + "/status");
  return status.ok() && (status->find("(zombie)") == std::string::npos ||
                         status->find("Threads:\t1\n") == std::string::npos);
}

void install_programs(const fs::path& folder, const fs::path& worker) {
  // Copies, since each program looks for the next beside its own real file.
  for (const char* name : {"kiln", "kilnd"}) fs::copy_file(built_program(name), folder / name);
  fs::create_symlink(worker, folder / "kiln-worker");
}

Daemon::Daemon(DaemonSetup setup) : setup_(std::move(setup)) {
  if (!setup_.worker.empty()) {
    install_programs(folder_.path(), setup_.worker);
    program_ = folder_.path() / "kilnd";
  }
  start();
}

Daemon::~Daemon() {
  if (process_) stop();
}

void Daemon::start() {
  Arguments arguments = {program_, "--data-dir", data_dir(), "--listen", address()};
  arguments.insert(arguments.end(), setup_.flags.begin(), setup_.flags.end());
  arguments.insert(arguments.begin(), setup_.launcher.begin(), setup_.launcher.end());
  process_.emplace(std::move(arguments));

  const protocol::Address listening = protocol::Address::parse(address()).value();
  const auto is_up = [&] { return listening.find_listener() == process_->pid(); };
  eventually([&] { return is_up() || !is_alive(process_->pid()); });
  if (!is_up()) throw std::runtime_error("kilnd did not start: " + stop(SIGKILL).err);
}

ProgramResult Daemon::stop(int signal) {
  ProgramResult finished = process_.value().stop(signal);
  process_.reset();
  return finished;
}

Arguments Daemon::kiln_command(const Arguments& arguments) const {
  Arguments command = {built_program("kiln"), "--server", address()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

}  // namespace kiln::test
