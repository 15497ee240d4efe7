#include "client/libkiln/shelf.h"

#include <sys/stat.h>

#include <algorithm>

namespace kiln::library {
namespace {

constexpr std::chrono::milliseconds kLookInterval(100);

absl::StatusOr<cache::Trust> read_trust(const Config& config) {
  absl::StatusOr<cache::Trust> trust = config.folder ? config.folder->read_trust() : cache::Trust();
  if (!trust.ok()) return trust;
  trust->merge(config.trust);
  if (!trust->keys.empty()) return trust;
  return absl::FailedPreconditionError("no key is trusted: run `kiln trust`, or set trusted_keys");
}

Shelf::Contents read_contents(const Config& config) {
  Shelf::Contents contents;
  const auto note = [&](const absl::Status& absence) {
    contents.absences.emplace_back(absence.message());
    contents.is_provisional |= absl::IsUnavailable(absence) || absl::IsResourceExhausted(absence);
    return absence;
  };
  const absl::StatusOr<cache::Trust> trust = read_trust(config);
  if (!trust.ok()) {
    contents.fault = note(trust.status());
    return contents;
  }
  contents.trust = *trust;

  if (config.folder) {
    auto pack = config.folder->open_pack(config.title, config.target, trust->keys);
    if (pack.ok()) {
      contents.packs.emplace_back(*std::move(pack));
    } else {
      note(pack.status()).IgnoreError();
    }
  }
  for (const std::filesystem::path& path : config.packs) {
    absl::StatusOr<cache::Pack> pack = cache::Pack::open(path, trust->keys);
    if (!pack.ok()) {
      contents.fault.Update(note(pack.status()));
      continue;
    }
    const absl::Status fit = device::check_subject(pack->edition(), config.title, config.target);
    if (fit.ok()) {
      contents.packs.emplace_back(*std::move(pack));
      continue;
    }
    // A game ships a pack for each target, but never another's.
    const absl::Status absence = note(cache::about(path, fit));
    if (pack->edition().title() != config.title.name()) contents.fault.Update(absence);
  }
  return contents;
}

}  // namespace

Shelf::Shelf(const Config& config) : config_(config), watched_(config.packs) {
  if (!config.folder) return;
  watched_.push_back(config.folder->pack_path(config.title, config.target));
  watched_.push_back(config.folder->trust_path());
}

Shelf::Snapshot Shelf::recent() {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  return contents_ && now < next_look_ ? contents_ : refresh();
}

Shelf::Snapshot Shelf::current() {
  const std::lock_guard lock(mutex_);
  return refresh();
}

Shelf::Stamp Shelf::stamp_of(const std::filesystem::path& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) != 0) return {};
  return {about.st_ino, about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
}

Shelf::Snapshot Shelf::refresh() {
  // Before the reading, so that a change in between is seen next time.
  std::vector<Stamp> stamps(watched_.size());
  std::ranges::transform(watched_, stamps.begin(), stamp_of);
  if (!contents_ || contents_->is_provisional || stamps != stamps_) {
    contents_ = std::make_shared<const Contents>(read_contents(config_));
    stamps_ = std::move(stamps);
  }
  next_look_ = Clock::now() + kLookInterval;
  return contents_;
}

}  // namespace kiln::library
