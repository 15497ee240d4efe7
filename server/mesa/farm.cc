#include "server/mesa/farm.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <spdlog/spdlog.h>

#include "cache/key.h"
#include "mesa/profile.h"
#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

using internal::BuildRecord;
using internal::ReleaseRecord;

// They only feed the workers. There are several so that a long build keeps no short one waiting.
constexpr size_t kErrandsAtOnce = 4;
constexpr size_t kMaxErrands = 4096;
constexpr std::chrono::seconds kLongestWait(2);
// A fleet would otherwise start a build that cannot succeed at every sync.
constexpr std::chrono::seconds kPauseAfterFailure(60);

bool is_up_to_date(const BuildRecord* build, const ReleaseRecord& release) {
  return build != nullptr && build->captured() == release.captures().sent().count();
}

}  // namespace

MesaFarm::MesaFarm(const MesaOptions& options, cache::Store& store, Scheduler& scheduler,
                   Catalogue& catalogue, const mesa::Shelf& shelf, ops::Events& events)
    : store_(store),
      scheduler_(scheduler),
      catalogue_(catalogue),
      shelf_(shelf),
      events_(events),
      profiles_(store, catalogue, absl::Hours(24 * options.keep_days)),
      captures_(store, catalogue, options.max_captured),
      retirer_(std::bind_front(&MesaFarm::retire_stale_profiles, this)) {}

MesaFarm::~MesaFarm() {
  for (std::jthread& builder : builders_) builder.request_stop();
}

absl::Status MesaFarm::check_driver(const v1::Registration& registration) const {
  return shelf_.find(registration.profile()).status();
}

absl::StatusOr<BuildRecord> MesaFarm::build(const EditionOrder& order) {
  Progress progress;
  return build(order, nullptr, progress);
}

absl::StatusOr<BuildRecord> MesaFarm::build(const EditionOrder& order, const BuildRecord* base,
                                            Progress& progress) {
  const auto registration = profiles_.find(order.title, order.target.mesa().profile());
  if (!registration.ok()) return registration.status();
  if (absl::Status status = check_driver(*registration); !status.ok()) return status;
  return build_mesa_edition(order, {*registration, base, events_, progress});
}

absl::Status MesaFarm::adopt(const cache::Title& title, const ReleaseRecord& source,
                             const BuildRecord& build) {
  const v1::Target& target = build.summary().edition().target();
  // It may have been retired meanwhile.
  if (const auto found = profiles_.find(title, target.mesa().profile()); !found.ok())
    return found.status();
  return catalogue_.amend(title, source.name(), [&](ReleaseRecord& release) {
    const BuildRecord* const held = build_for(release, target);
    if (release.contents() != source.contents() ||
        release.captures().generation() != source.captures().generation() ||
        release.pipelines().count() != source.pipelines().count() ||
        (held != nullptr && held->captured() > build.captured())) {
      return absl::OkStatus();
    }
    erase_builds(release, [&](const BuildRecord& other) {
      return cache::same_target(other.summary().edition().target(), target);
    });
    *release.add_builds() = build;
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Preparation> MesaFarm::prepare(const cache::Title& title,
                                                  const v1::PrepareRequest& request,
                                                  Permit permit) {
  v1::Preparation preparation;
  const auto registration = profiles_.find(title, request.profile_sha256());
  preparation.set_lacks_profile(absl::IsNotFound(registration.status()));
  if (preparation.lacks_profile()) return preparation;
  if (!registration.ok()) return registration.status();
  // A full disk must not keep devices from what is built.
  if (request.in_use()) profiles_.note_use(title, *registration).IgnoreError();

  preparation.set_release(request.release());
  if (request.has_channel()) {
    const absl::StatusOr<v1::Pointer> pointer = catalogue_.find_channel(title, request.channel());
    if (!pointer.ok()) return pointer.status();
    preparation.set_release(pointer->release());
  }
  absl::StatusOr<ReleaseRecord> release = catalogue_.find_release(title, preparation.release());
  if (!release.ok()) return release.status();
  const v1::Target target = target_of(*registration);
  absl::Status problem;
  if (!is_up_to_date(build_for(*release, target), *release)) {
    const auto errand = find_or_start_errand({title, release->name(), registration->sha256()},
                                             *registration, permit);
    const auto longest = request.wait() ? kLongestWait : std::chrono::seconds(0);
    problem = errand.ok() ? watch(**errand, longest, preparation) : errand.status();
    release = catalogue_.find_release(title, preparation.release());
    if (!release.ok()) return release.status();
  }
  const BuildRecord* const held = build_for(*release, target);
  if (held == nullptr && !problem.ok()) return problem;
  if (held != nullptr) *preparation.mutable_build() = held->summary();
  preparation.set_problem(std::string(problem.message()));
  // Captures may have come while it was built. The next call starts on them.
  preparation.set_is_building(problem.ok() && !is_up_to_date(held, *release));
  return preparation;
}

absl::StatusOr<std::shared_ptr<MesaFarm::Errand>> MesaFarm::find_or_start_errand(
    const Subject& subject, const v1::Registration& registration, Permit permit) {
  std::unique_lock lock(mutex_);
  std::erase_if(errands_, [now = Clock::now()](const auto& one) {
    return one.second->ended && now - *one.second->ended > kPauseAfterFailure;
  });
  if (const auto found = errands_.find(subject); found != errands_.end()) return found->second;
  if (errands_.size() >= kMaxErrands)
    return absl::ResourceExhaustedError("the daemon has too many editions to build");

  lock.unlock();
  absl::Status status = check_driver(registration);
  if (status.ok()) status = permit();
  if (!status.ok()) return status;
  lock.lock();
  const auto [errand, is_new] = errands_.try_emplace(subject, std::make_shared<Errand>());
  if (!is_new) return errand->second;
  queue_.push_back(subject);
  if (builders_.size() < kErrandsAtOnce)
    builders_.emplace_back(std::bind_front(&MesaFarm::run_errands, this));
  has_changed_.notify_all();
  return errand->second;
}

absl::Status MesaFarm::watch(const Errand& errand, Clock::duration longest,
                             v1::Preparation& preparation) {
  std::unique_lock lock(mutex_);
  has_changed_.wait_for(lock, longest, [&] { return errand.ended.has_value(); });
  preparation.set_done(errand.progress.done);
  preparation.set_total(errand.progress.total);
  return errand.failure;
}

absl::Status MesaFarm::catch_up(const Subject& subject, Progress& progress,
                                const std::stop_token& stop) {
  const cache::UseLog::Lease lease = store_.uses().lease();
  const auto registration = profiles_.find(subject.title, subject.profile);
  if (!registration.ok()) return registration.status();
  const auto release = catalogue_.find_release(subject.title, subject.release);
  if (!release.ok()) return release.status();
  const v1::Target target = target_of(*registration);
  const BuildRecord* const base = build_for(*release, target);
  if (is_up_to_date(base, *release)) return absl::OkStatus();

  BlobWriter blobs(store_);
  v1::Publication counts;
  const absl::StatusOr<BuildRecord> built =
      build({.title = subject.title,
             .release = *release,
             .target = target,
             .label = base ? base->summary().target() : mesa::summary(registration->profile()),
             .store = store_,
             .blobs = blobs,
             .scheduler = scheduler_,
             .is_cancelled = [&] { return stop.stop_requested(); },
             .publication = counts},
            base, progress);
  absl::Status status = built.ok() ? blobs.flush() : built.status();
  if (!status.ok()) return status;
  spdlog::info("built '{}' of '{}' for {}: {} pipelines replayed, {} left out", subject.release,
               absl::CHexEscape(subject.title.name()), built->summary().target(), counts.compiled(),
               counts.failed());
  return adopt(subject.title, *release, *built);
}

void MesaFarm::run_errands(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_changed_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const Subject subject = std::move(queue_.front());
    queue_.pop_front();
    const std::shared_ptr<Errand> errand = errands_[subject];
    lock.unlock();
    const absl::Status status = catch_up(subject, errand->progress, stop);
    if (!status.ok() && !stop.stop_requested()) {
      spdlog::warn("cannot build '{}' of '{}' for a Mesa driver: {}", subject.release,
                   absl::CHexEscape(subject.title.name()), absl::CHexEscape(status.message()));
    }
    lock.lock();
    errand->failure = status;
    errand->ended = Clock::now();
    if (status.ok()) errands_.erase(subject);
    has_changed_.notify_all();
  }
}

void MesaFarm::retire_stale_profiles(const std::stop_token& stop) {
  // Not at once: after an outage, devices need time to show that they are still there.
  while (pause_for(absl::ToChronoNanoseconds(profiles_.check_interval()), stop)) {
    if (const absl::Status status = profiles_.retire_stale(); !status.ok())
      spdlog::warn("cannot retire a driver profile: {}", absl::CHexEscape(status.message()));
  }
}

}  // namespace kiln::server
