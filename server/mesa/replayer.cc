#include "server/mesa/replayer.h"

#include <kiln/internal/replay_task.pb.h>

#include <algorithm>

#include "mesa/profile.h"

namespace kiln::server {
namespace {

constexpr std::chrono::seconds kLongestIdle(20);

absl::Status malformed() { return absl::InternalError("a replay's task is malformed"); }

std::string answer_of(mesa::Replayed replayed, std::chrono::steady_clock::duration took) {
  internal::ReplayAnswer answer;
  answer.set_outcome(replayed.outcome);
  answer.set_message(std::move(replayed.message));
  for (mesa::Entry& entry : replayed.entries) {
    internal::ReplayAnswer::Entry& added = *answer.add_entries();
    added.set_id(mesa::row_id_of(entry.key).bytes());
    added.set_content(std::move(entry.content));
  }
  answer.set_microseconds(took / std::chrono::microseconds(1));
  return answer.SerializeAsString();
}

}  // namespace

Replayer::Replayer(const MesaOptions& options, const WorkerOptions& limits,
                   const std::filesystem::path& scratch)
    : shelf_(options.drivers),
      host_options_{.scratch = std::filesystem::absolute(scratch),
                    .time_limit = limits.time_limit,
                    .memory_limit_mib = limits.memory_limit_mib,
                    .priority = limits.priority,
                    .leaves_files_unconfined = options.without_landlock} {
  std::error_code error;
  std::filesystem::remove_all(scratch, error);
  if (!options.drivers.empty()) std::filesystem::create_directories(scratch, error);
}

absl::StatusOr<std::string> Replayer::run(const std::string& task, WorkerProcess& /*unused*/,
                                          StillWanted still_wanted) {
  internal::ReplayTask asked;
  if (!asked.ParseFromString(task)) return malformed();
  absl::StatusOr<std::unique_ptr<mesa::Host>> host = take_host(asked.setting());
  if (!host.ok()) return host.status();
  const Clock::time_point began = Clock::now();
  absl::StatusOr<mesa::Replayed> replayed = (*host)->replay(asked.request(), still_wanted);
  if (!replayed.ok()) return replayed.status();
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back({std::move(*asked.mutable_setting()), *std::move(host), Clock::now()});
    if (idle_.size() == 1) has_idle_.notify_one();
  }
  return answer_of(*std::move(replayed), Clock::now() - began);
}

absl::StatusOr<std::unique_ptr<mesa::Host>> Replayer::take_host(const std::string& setting) {
  // One that suits, or else one to make way. That ends outside the lock.
  std::list<Idle> taken;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    const auto suited = std::ranges::find(idle_, setting, &Idle::setting);
    taken.splice(taken.end(), idle_, suited != idle_.end() ? suited : idle_.begin());
  }
  if (!taken.empty() && taken.front().setting == setting) return std::move(taken.front().host);

  internal::ReplayTask::Setting parsed;
  if (!parsed.ParseFromString(setting) || !mesa::check_profile(parsed.profile()).ok())
    return malformed();
  const absl::StatusOr<mesa::DriverBuild> driver = shelf_.find(parsed.profile());
  if (!driver.ok()) return driver.status();
  return std::make_unique<mesa::Host>(parsed.profile(), *driver, host_options_);
}

void Replayer::end_idle_hosts(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_idle_.wait(lock, stop, [&] { return !idle_.empty(); }) && !stop.stop_requested()) {
    const Clock::time_point end = idle_.front().since + kLongestIdle;
    if (end <= Clock::now()) {
      idle_.pop_front();
    } else {
      has_idle_.wait_until(lock, stop, end, [] { return false; });
    }
  }
}

}  // namespace kiln::server
