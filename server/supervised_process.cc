#include "server/supervised_process.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <utility>

#include "cache/process.h"
#include "server/worker/channel.h"
#include "server/worker/loop.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;

// How often a busy worker is checked. Most compiles are over before the first check.
constexpr timeval kCheckInterval{.tv_usec = 20'000};

uint64_t resident_mib(pid_t pid) {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize() >> 20;
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator task(absl::StrCat("/proc/", pid, "/task"), error), end;
       task != end; task.increment(error)) {
    threads.push_back(std::stoi(task->path().filename()));
  }
  return threads;
}

// The first thread goes first, so that any which it starts after the listing inherit the policy.
void give_idle_priority(pid_t pid) {
  const sched_param none{};
  if (sched_setscheduler(pid, SCHED_IDLE, &none) != 0)
    spdlog::warn("worker {} keeps its priority: {}", pid, std::system_category().message(errno));
  for (const pid_t thread : threads_of(pid)) sched_setscheduler(thread, SCHED_IDLE, &none);
}

// Whether a thread of it is running, or waiting for a core.
bool wants_core(pid_t pid) {
  return std::ranges::any_of(threads_of(pid), [&](pid_t thread) {
    const auto status = cache::read_file(absl::StrCat("/proc/", pid, "/task/", thread, "/status"));
    return status.ok() && absl::StrContains(*status, "\nState:\tR");
  });
}

Clock::duration cpu_time(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

absl::Status explain_death(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    if (signal == kHangSignal) return absl::InternalError("the binary hangs");
    return absl::InternalError(
        absl::StrCat("the worker died of signal ", signal, " (", sigdescr_np(signal), ")"));
  }
  if (WEXITSTATUS(wait_status) == kOutOfMemoryExit) {
    return absl::ResourceExhaustedError("the compile ran out of memory");
  }
  if (WEXITSTATUS(wait_status) == kOutOfStackExit) {
    return absl::ResourceExhaustedError(
        "the compile ran out of stack: the input nests too deeply, or has too long an expression");
  }
  return absl::InternalError(
      absl::StrCat("the worker left with status ", WEXITSTATUS(wait_status)));
}

// Holds one exchange to its limits. Memory is watched from outside, as a limit on address space
// would count what LLVM and the sanitizers only reserve.
class Watch {
 public:
  Watch(pid_t pid, CpuPriority priority, const SupervisedProcess::Limits& limits,
        StillWanted still_wanted)
      : pid_(pid), priority_(priority), limits_(limits), still_wanted_(still_wanted) {}

  bool keep_waiting() {
    resident_mib_ = resident_mib(pid_);
    if (resident_mib_ > limits_.memory_mib) {
      verdict_ = absl::ResourceExhaustedError(
          absl::StrCat("the compile passed the memory limit of ", limits_.memory_mib, " MiB"));
    } else if (time_taken() > limits_.time) {
      verdict_ = absl::ResourceExhaustedError(
          absl::StrCat("the compile passed the time limit of ", limits_.time.count(), " s"));
    } else if (!still_wanted_()) {
      verdict_ = absl::CancelledError("the compile was cancelled");
    }
    return verdict_.ok();
  }

  const absl::Status& verdict() const { return verdict_; }
  // Memory that a heap holds on to would count against the next item.
  bool is_bloated() const { return resident_mib_ > limits_.memory_mib / 2; }

 private:
  // While a process of idle priority wants a core, only the time that it gets one counts.
  Clock::duration time_taken() {
    const Clock::time_point now = Clock::now();
    Clock::duration step = now - std::exchange(last_check_, now);
    if (priority_ == CpuPriority::kIdle) {
      const Clock::duration used = cpu_time(pid_);
      const Clock::duration before = std::exchange(last_cpu_time_, used).value_or(used);
      if (wants_core(pid_)) step = used - before;
    }
    return taken_ += step;
  }

  const pid_t pid_;
  const CpuPriority priority_;
  const SupervisedProcess::Limits limits_;
  const StillWanted still_wanted_;
  uint64_t resident_mib_ = 0;
  Clock::time_point last_check_ = Clock::now();
  std::optional<Clock::duration> last_cpu_time_;
  Clock::duration taken_{};
  absl::Status verdict_;
};

}  // namespace

absl::Status SupervisedProcess::start(std::vector<std::string> arguments, int output) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "socketpair");
  }
  socket_ = cache::Descriptor(ends[0]);
  const cache::Descriptor childs_end(ends[1]);
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_.number(), SOL_SOCKET, option, &kCheckInterval, sizeof kCheckInterval);
  }
  const absl::StatusOr<pid_t> pid =
      cache::spawn({.arguments = std::move(arguments),
                    .input = childs_end.number(),
                    .output = output,
                    .errors = output,
                    .stays_in_session = priority_ == CpuPriority::kIdle});
  if (!pid.ok()) return pid.status();
  pid_ = *pid;
  if (priority_ == CpuPriority::kIdle) give_idle_priority(*pid);
  spdlog::debug("started worker {}", *pid_);
  return absl::OkStatus();
}

bool SupervisedProcess::is_running() {
  if (pid_ && waitpid(*pid_, nullptr, WNOHANG) != 0) {
    spdlog::warn("worker {} died while idle", *pid_);
    pid_.reset();
  }
  return pid_.has_value();
}

void SupervisedProcess::stop() {
  if (pid_) reap();
}

absl::Status SupervisedProcess::exchange(const google::protobuf::MessageLite* request,
                                         google::protobuf::MessageLite& reply, const Limits& limits,
                                         StillWanted still_wanted) {
  const pid_t pid = *pid_;
  Watch watch(pid, priority_, limits, still_wanted);
  const auto keep_waiting = [&] { return watch.keep_waiting(); };
  if ((!request || send_message(socket_.number(), *request, keep_waiting)) &&
      receive_message(socket_.number(), reply, keep_waiting)) {
    if (request && watch.is_bloated()) stop();
    return absl::OkStatus();
  }
  const int wait_status = reap();
  absl::Status cause = watch.verdict().ok() ? explain_death(wait_status) : watch.verdict();
  spdlog::log(absl::IsCancelled(cause) ? spdlog::level::debug : spdlog::level::warn,
              "worker {} is gone: {}", pid, std::string(cause.message()));
  return cause;
}

int SupervisedProcess::reap() {
  int wait_status = 0;
  kill(*pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(*pid_, &wait_status, 0));
  pid_.reset();
  return wait_status;
}

}  // namespace kiln::server
