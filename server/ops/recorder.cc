#include "server/ops/recorder.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "cache/identity.h"
#include "proto/protocol.h"
#include "proto/usage_tally.h"
#include "server/ops/miss_reasons.h"
#include "server/releases/catalogue.h"
#include "server/request.h"

namespace kiln::ops {
namespace {

using absl::StatusCode;

constexpr size_t kMaxUnexplained = 4096;
constexpr size_t kDeviceIdBytes = 16;

// deploy/monitoring/alerts.yml has the same list.
bool is_error(StatusCode code) {
  return code == StatusCode::kUnavailable || code == StatusCode::kInternal ||
         code == StatusCode::kDataLoss || code == StatusCode::kUnknown;
}

bool is_refusal(StatusCode code) {
  return code == StatusCode::kUnauthenticated || code == StatusCode::kPermissionDenied ||
         code == StatusCode::kResourceExhausted;
}

bool is_sound(const v1::Device& device) {
  const auto is_name = [](const std::string& name) {
    return name.empty() || server::check_name(name, "name").ok();
  };
  return device.id().size() == kDeviceIdBytes && is_name(device.channel()) &&
         is_name(device.release());
}

Incident incident_of(const v1::Result& result) {
  Incident incident;
  incident.set_time(absl::ToUnixSeconds(absl::Now()));
  incident.set_count(1);
  incident.set_entry(result.entry());
  incident.set_stage(result.stage());
  incident.set_outcome(result.outcome());
  incident.set_message(result.message());
  return incident;
}

}  // namespace

Recorder::Recorder(const cache::Store& store, server::Ledger& ledger)
    : names_(store), metrics_(KILN_VERSION, cache::compiler_identity().hex()), journal_(ledger) {}

Recorder::~Recorder() {
  count_answers();
  for (const auto& [miss, count] : take_misses()) count_reason(miss.title, kUnexamined, count);
  if (const absl::Status status = journal_.save(); !status.ok()) {
    spdlog::warn("the dashboard's latest counts are lost: {}", std::string(status.message()));
  }
}

void Recorder::call_ended(std::string_view method, StatusCode code, Duration took) {
  metrics_.count_call(method, code, took);
  timeline_.record([&](Period& period) {
    Period::Calls& calls = period.calls[std::string(method)];
    calls.latencies.add(took);
    calls.errors += is_error(code) ? 1 : 0;
    calls.refusals += is_refusal(code) ? 1 : 0;
  });
}

void Recorder::answered(const server::BatchHeader& batch, const v1::Result& result) {
  if (result.outcome() == v1::OUTCOME_ERROR) note_error(batch.title, result);
  const bool is_by_key = result.settings() >= batch.settings.size();
  const cache::ResolvedSettings* const settings =
      is_by_key ? nullptr : &batch.settings[result.settings()];
  const std::string_view digest = is_by_key ? "" : settings->digest().view();

  const std::lock_guard lock(mutex_);
  Answers& answers = answers_[batch.title.name()][absl::string_view(digest.data(), digest.size())];
  if (!is_by_key && !answers.target) answers.target = settings->settings().target();
  ++answers.by_outcome[result.outcome()];
}

// A full disk or an outage fails results that no worker has failed.
void Recorder::note_error(const cache::Title& title, const v1::Result& result) {
  Incident error = incident_of(result);
  error.clear_entry();
  error.clear_stage();
  journal_.add(title, [&](TitleActivity& activity) { *activity.add_failures() = error; });
}

void Recorder::count_answers() {
  const std::lock_guard counting(counting_);
  std::unique_lock lock(mutex_);
  const AnswersByTitle taken = std::exchange(answers_, {});
  lock.unlock();
  for (const auto& [title, by_settings] : taken) {
    for (const auto& [digest, answers] : by_settings) count(*cache::Title::parse(title), answers);
  }
}

// A missing result counts for nothing in the hit rate: a client that is told so sends the module,
// and then gets another.
void Recorder::count(const cache::Title& title, const Answers& answers) {
  const TargetName name =
      answers.target ? names_.name(title, *answers.target) : TargetName{"(by key)", "(by key)"};
  Counts counts;
  for (int number = 0; number < v1::Outcome_ARRAYSIZE; ++number) {
    const auto outcome = static_cast<v1::Outcome>(number);
    const uint64_t results = answers.by_outcome[outcome];
    if (results == 0) continue;
    metrics_.count_results(title, name, outcome, results);
    if (outcome == v1::OUTCOME_CACHED) {
      counts.set_hits(results);
    } else if (outcome == v1::OUTCOME_COMPILED) {
      counts.set_misses(results);
    } else if (outcome != v1::OUTCOME_MISSING) {
      counts.set_failures(counts.failures() + results);
    }
  }
  timeline_.record([&](Period& period) {
    period.cached += counts.hits();
    period.compiled += counts.misses();
    period.failed += counts.failures();
  });
  journal_.add(title, [&](TitleActivity& activity) {
    add_counts(activity, {Series::KIND_FARM, name.target, name.driver}, counts, absl::Now());
  });
}

void Recorder::job_started(Duration waited) {
  metrics_.count_wait(waited);
  timeline_.record([&](Period& period) { period.waits.add(waited); });
}

void Recorder::worked(const Work& work, Duration took) {
  const bool has_succeeded = protocol::has_succeeded(work.result);
  const TargetName name = names_.name(work.title, work.target);
  metrics_.count_compile(name, has_succeeded ? v1::OUTCOME_COMPILED : work.result.outcome(), took);
  timeline_.record([&](Period& period) {
    period.compiles.add(took);
    period.work += took;
  });

  Incident incident = incident_of(work.result);
  incident.set_target(name.target);
  (work.target.has_mesa() ? *incident.mutable_pipeline() : *incident.mutable_module_sha256()) =
      work.subject.bytes();
  incident.set_seconds(std::chrono::duration<double>(took).count());
  journal_.add(work.title, [&](TitleActivity& activity) {
    *(has_succeeded ? activity.add_compiles() : activity.add_failures()) = std::move(incident);
  });
}

void Recorder::device_reported(const v1::Usage& usage) {
  const cache::Title title = cache::Title::parse(usage.title()).value();
  if (is_sound(usage.device())) {
    const std::string target = names_.id(title, usage.target());
    journal_.add(title, [&](TitleActivity& activity) {
      add_device(activity, usage.device(), target, absl::Now());
    });
  }
  if (protocol::is_empty(usage)) return;

  const TargetName name = names_.name(title, usage.target());
  metrics_.count_lookups(title, name, usage.hits(), usage.misses());
  Counts counts;
  counts.set_hits(usage.hits());
  counts.set_misses(usage.misses());
  journal_.add(title, [&](TitleActivity& activity) {
    add_counts(activity, {Series::KIND_DEVICES, name.target, name.driver}, counts, absl::Now());
  });
  count_reason(title, usage.target().has_mesa() ? kNewPipeline : kUnexamined,
               usage.misses() - queue_misses(title, usage));
}

uint64_t Recorder::queue_misses(const cache::Title& title, const v1::Usage& usage) {
  Unexplained key{.title = title};
  if (is_sound(usage.device())) key.release = usage.device().release();
  uint64_t queued = 0;
  for (v1::Miss miss : usage.recent()) {
    const uint64_t count = std::min(miss.count(), usage.misses() - queued);
    miss.clear_count();
    key.miss = miss.SerializeAsString();
    if (count == 0 || key.miss.size() > protocol::UsageTally::kMaxMissBytes) continue;

    const std::lock_guard lock(mutex_);
    if (misses_.size() >= kMaxUnexplained && !misses_.contains(key)) continue;
    uint64_t& sum = misses_[key];
    sum = protocol::saturating_sum(sum, count);
    queued += count;
  }
  return queued;
}

Recorder::Misses Recorder::take_misses() {
  const std::lock_guard lock(mutex_);
  return std::exchange(misses_, {});
}

void Recorder::count_reason(const cache::Title& title, std::string_view reason, uint64_t misses) {
  if (misses == 0) return;
  metrics_.count_misses(title, std::string(reason), misses);
  Counts counts;
  counts.set_misses(misses);
  journal_.add(title, [&](TitleActivity& activity) {
    add_counts(activity, {Series::KIND_REASON, std::string(reason)}, counts, absl::Now());
  });
}

}  // namespace kiln::ops
