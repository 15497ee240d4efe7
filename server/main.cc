// kilnd: compiles shaders, stores the results and serves them.

#include <fcntl.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "cache/identity.h"
#include "cache/process.h"
#include "proto/protocol.h"
#include "server/config.h"
#include "server/ops/json_log.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;

constexpr timespec kIdleCheckInterval{.tv_nsec = 250'000'000};
constexpr timespec kDrainCheckInterval{.tv_nsec = 2'000'000};

// Before any thread starts, so that all of them inherit the mask.
sigset_t take_over_signals() {
  // A full disk or a closed log must be an error, not the end.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  // If the starter ignored it, workers would leave no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  return stop_signals;
}

// Returns the signal that came, if any. If none did, the daemon is idle and `clients_lock` is held:
// new clients wait until it is gone.
std::optional<int> wait_for_end(const Daemon& daemon, const Config& config,
                                const sigset_t& stop_signals,
                                const cache::Descriptor& clients_lock) {
  const timespec* const interval = config.idle_exit ? &kIdleCheckInterval : nullptr;
  while (true) {
    if (const int signal = sigtimedwait(&stop_signals, nullptr, interval); signal > 0)
      return signal;
    if (config.idle_exit && daemon.idle_time() > *config.idle_exit &&
        flock(clients_lock.number(), LOCK_EX | LOCK_NB) == 0) {
      spdlog::info("idle for {} s", config.idle_exit->count());
      return std::nullopt;
    }
  }
}

// Lets what is running finish, until the time is up or another signal comes.
void drain(Daemon& daemon, Seconds time, const sigset_t& stop_signals) {
  spdlog::info("draining for up to {} s", time.count());
  const auto deadline = Clock::now() + time;
  daemon.begin_draining();
  while (daemon.continue_draining()) {
    if (Clock::now() >= deadline ||
        sigtimedwait(&stop_signals, nullptr, &kDrainCheckInterval) > 0) {
      spdlog::warn("cancelling what is still running");
      return;
    }
  }
}

absl::Status serve(const Config& config) {
  const sigset_t stop_signals = take_over_signals();
  // The store and the socket are for this user alone.
  umask(S_IRWXG | S_IRWXO);

  absl::StatusOr<std::unique_ptr<Daemon>> daemon = Daemon::start(config.daemon);
  if (!daemon.ok()) return daemon.status();
  const std::filesystem::path lock_path = config.daemon.data_dir / protocol::kClientsLock;
  const auto clients_lock = cache::Descriptor::open(lock_path, O_RDWR | O_CREAT);
  if (!clients_lock.ok()) return cache::about(lock_path, clients_lock.status());

  spdlog::info("listening on {} with {} workers; compiler {}", (*daemon)->address().text(),
               config.daemon.workers, cache::compiler_identity().hex());
  if (wait_for_end(**daemon, config, stop_signals, *clients_lock) == SIGTERM) {
    drain(**daemon, config.drain_time, stop_signals);
  }
  daemon->reset();
  spdlog::info("stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace kiln::server

int main(int argc, char** argv) {
  using namespace kiln::server;
  const std::variant<Config, EarlyExit> read = read_config(argc, argv);
  if (const auto* const exit = std::get_if<EarlyExit>(&read)) return static_cast<int>(*exit);
  const auto& config = std::get<Config>(read);

  spdlog::set_default_logger(spdlog::stderr_color_mt("kilnd"));
  if (config.log_format == "json") kiln::ops::log_as_json();
  spdlog::set_level(spdlog::level::from_str(config.log_level));
  const absl::Status status = serve(config);
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
