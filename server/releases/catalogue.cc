#include "server/releases/catalogue.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <algorithm>

#include "cache/key.h"

namespace kiln::server {
namespace {

using cache::Table;
using internal::BuildRecord;
using internal::ReleaseRecord;

constexpr size_t kMaxNameBytes = 128;

absl::Status was_withdrawn(const std::string& name) {
  return absl::FailedPreconditionError(absl::StrCat("the release '", name, "' was withdrawn"));
}

absl::Status cannot_change(const std::string& name, const char* what) {
  return absl::AlreadyExistsError(absl::StrCat("the release '", name, "' has other ", what,
                                               ", and cannot change; choose a new name"));
}

v1::Release describe(const ReleaseRecord& record, const std::vector<v1::Pointer>& channels) {
  v1::Release release;
  release.set_name(record.name());
  release.set_published(absl::ToUnixSeconds(absl::FromUnixMicros(record.published())));
  release.set_shaders(record.shader_count());
  release.set_pipelines(record.pipelines().count());
  release.set_captured(record.captures().inherited().count() + record.captures().sent().count());
  for (const BuildRecord& build : record.builds()) *release.add_builds() = build.summary();
  for (const v1::Pointer& pointer : channels) {
    if (pointer.release() == record.name()) release.add_channels(pointer.channel());
  }
  return release;
}

}  // namespace

// The right to change some rows, held from reading them to writing them back. In a cluster each row
// has its own lock, so that a roll-back does not wait for another release to be published.
class Catalogue::Turn {
 public:
  // All who lock both a release and a channel name the release first.
  Turn(Catalogue& catalogue, std::initializer_list<std::string> rows) : store_(catalogue.store_) {
    if (store_.shared() == nullptr) {
      alone_ = std::unique_lock(catalogue.changing_);
      return;
    }
    for (const std::string& row : rows) {
      auto lock = status_.ok() ? store_.shared()->lock(row) : status_;
      status_ = lock.status();
      if (lock.ok()) locks_.push_back(*std::move(lock));
    }
  }

  const absl::Status& status() const { return status_; }

  absl::Status write(Table table, const cache::Title& title, const std::string& name,
                     const google::protobuf::MessageLite& record) {
    for (const auto& lock : locks_) status_.Update(lock->check());
    cache::Update update;
    update.add_record(table, title, name, record);
    return status_.ok() ? store_.publish({&update, 1}) : status_;
  }

 private:
  cache::Store& store_;
  std::unique_lock<std::mutex> alone_;
  std::vector<std::unique_ptr<cache::Lock>> locks_;
  absl::Status status_;
};

absl::Status check_name(const std::string& name, const std::string& what) {
  if (!name.empty() && name.size() <= kMaxNameBytes &&
      std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("the name of a ", what, " must have 1 to ",
                                                 kMaxNameBytes,
                                                 " bytes, and no control character"));
}

const BuildRecord* build_for(const ReleaseRecord& release, const v1::Target& target) {
  for (const BuildRecord& build : release.builds()) {
    if (cache::same_target(build.summary().edition().target(), target)) return &build;
  }
  return nullptr;
}

v1::CompileSettings settings_for(const v1::Shader& shader, const v1::Target& target) {
  v1::CompileSettings settings;
  *settings.mutable_target() = target;
  *settings.mutable_options() = shader.options();
  *settings.mutable_state() = shader.state();
  return settings;
}

absl::StatusOr<bool> has_any_release(const cache::Store& store) {
  const auto titles = store.list_titles(Table::kReleases);
  if (!titles.ok()) return titles.status();
  return !titles->empty();
}

absl::StatusOr<ReleaseRecord> Catalogue::find_release(const cache::Title& title,
                                                      const std::string& name) const {
  if (absl::Status status = check_name(name, "release"); !status.ok()) return status;
  auto release = store_.find_record<ReleaseRecord>(Table::kReleases, title, name);
  if (!release) {
    return release.failure(absl::NotFoundError(
        absl::StrCat("the title '", title.name(), "' has no release '", name, "'")));
  }
  if (release->withdrawn()) return was_withdrawn(name);
  return *std::move(release);
}

absl::StatusOr<BuildRecord> Catalogue::find_build(const v1::EditionName& name) const {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(name.title());
  if (!title.ok()) return title.status();
  const absl::StatusOr<v1::Target> target = cache::resolve_target(name.target());
  if (!target.ok()) return target.status();
  const absl::StatusOr<ReleaseRecord> release = find_release(*title, name.release());
  if (!release.ok()) return release.status();
  if (const BuildRecord* const build = build_for(*release, *target)) return *build;
  return absl::NotFoundError(absl::StrCat(
      "the release '", name.release(), "' is not built for this target, but for ",
      absl::StrJoin(release->builds(), ", ", [](std::string* out, const BuildRecord& build) {
        // `llvmpipe` was the publisher's CPU, which may not be the device's.
        const v1::Target& built = build.summary().edition().target();
        *out += built.has_cpu() ? cache::describe_target(built) : build.summary().target();
      })));
}

absl::StatusOr<v1::Pointer> Catalogue::find_channel(const cache::Title& title,
                                                    const std::string& name) const {
  if (absl::Status status = check_name(name, "channel"); !status.ok()) return status;
  const auto pointer = store_.find_record<v1::Pointer>(Table::kChannels, title, name);
  if (pointer) return *pointer;
  return pointer.failure(absl::NotFoundError(
      absl::StrCat("the title '", title.name(), "' has no channel '", name, "'")));
}

absl::StatusOr<std::vector<v1::Pointer>> Catalogue::list_channels(const cache::Title& title) const {
  return store_.list_records<v1::Pointer>(Table::kChannels, title);
}

absl::StatusOr<std::vector<ReleaseRecord>> Catalogue::list_records(
    const cache::Title& title) const {
  auto records = store_.list_records<ReleaseRecord>(Table::kReleases, title);
  if (!records.ok()) return records;
  std::erase_if(*records, [](const ReleaseRecord& record) { return record.withdrawn(); });
  std::ranges::sort(*records, {}, &ReleaseRecord::published);
  return records;
}

absl::StatusOr<std::vector<v1::Release>> Catalogue::list_releases(const cache::Title& title) const {
  const auto records = list_records(title);
  if (!records.ok()) return records.status();
  const auto channels = list_channels(title);
  if (!channels.ok()) return channels.status();
  std::vector<v1::Release> releases;
  for (const ReleaseRecord& record : *records) releases.push_back(describe(record, *channels));
  return releases;
}

absl::StatusOr<v1::Release> Catalogue::describe_with_channels(const cache::Title& title,
                                                              const ReleaseRecord& release) const {
  const auto channels = list_channels(title);
  if (!channels.ok()) return channels.status();
  return describe(release, *channels);
}

absl::StatusOr<ReleaseRecord> Catalogue::reconcile(const cache::Title& title,
                                                   const ReleaseRecord& wanted) const {
  absl::StatusOr<ReleaseRecord> stored = find_release(title, wanted.name());
  if (absl::IsNotFound(stored.status())) return wanted;
  if (!stored.ok()) return stored;
  if (stored->contents() != wanted.contents()) return cannot_change(wanted.name(), "shaders");
  // A release from before pipelines were kept gains them.
  if (stored->pipelines().count() == 0) *stored->mutable_pipelines() = wanted.pipelines();
  if (wanted.pipelines().count() != 0 &&
      !std::ranges::equal(stored->pipelines().ids().blobs(), wanted.pipelines().ids().blobs())) {
    return cannot_change(wanted.name(), "pipelines");
  }
  return stored;
}

absl::StatusOr<v1::Release> Catalogue::add(const cache::Title& title,
                                           const ReleaseRecord& release) {
  Turn turn(*this, {row_name(Table::kReleases, title, release.name())});
  if (!turn.status().ok()) return turn.status();
  absl::StatusOr<ReleaseRecord> merged = reconcile(title, release);
  if (!merged.ok()) return merged.status();
  if (merged->published() == 0) merged->set_published(absl::ToUnixMicros(absl::Now()));
  for (const BuildRecord& build : release.builds()) {
    if (!build_for(*merged, build.summary().edition().target())) *merged->add_builds() = build;
  }
  const absl::Status status = turn.write(Table::kReleases, title, release.name(), *merged);
  return status.ok() ? describe_with_channels(title, *merged) : status;
}

absl::Status Catalogue::amend(const cache::Title& title, const std::string& name,
                              absl::FunctionRef<absl::Status(ReleaseRecord&)> edit) {
  Turn turn(*this, {row_name(Table::kReleases, title, name)});
  if (!turn.status().ok()) return turn.status();
  absl::StatusOr<ReleaseRecord> release = find_release(title, name);
  const absl::Status status = release.ok() ? edit(*release) : release.status();
  return status.ok() ? turn.write(Table::kReleases, title, name, *release) : status;
}

absl::StatusOr<v1::Pointer> Catalogue::move_channel(const cache::Title& title,
                                                    const v1::MoveChannelRequest& request) {
  if (absl::Status status = check_name(request.channel(), "channel"); !status.ok()) return status;
  Turn turn(*this, {row_name(Table::kReleases, title, request.release()),
                    row_name(Table::kChannels, title, request.channel())});
  if (!turn.status().ok()) return turn.status();
  const absl::StatusOr<ReleaseRecord> release = find_release(title, request.release());
  if (!release.ok()) return release.status();
  absl::StatusOr<v1::Pointer> before = find_channel(title, request.channel());
  if (!before.ok() && !absl::IsNotFound(before.status())) return before;

  v1::Pointer pointer = before.value_or(v1::Pointer());
  pointer.set_title(title.name());
  pointer.set_channel(request.channel());
  pointer.set_release(release->name());
  pointer.set_contents(release->contents());
  // By the clock, so that it still rises after the store is restored from an older backup.
  pointer.set_sequence(std::max<uint64_t>(pointer.sequence() + 1, absl::ToUnixMicros(absl::Now())));
  absl::Status status = turn.write(Table::kChannels, title, request.channel(), pointer);
  if (!status.ok()) return status;
  return pointer;
}

absl::StatusOr<v1::Release> Catalogue::withdraw(const cache::Title& title,
                                                const std::string& name) {
  absl::StatusOr<v1::Release> release;
  const absl::Status status = amend(title, name, [&](ReleaseRecord& record) {
    release = describe_with_channels(title, record);
    if (!release.ok()) return release.status();
    if (!release->channels().empty()) {
      return absl::FailedPreconditionError(absl::StrCat("the channel '", release->channels(0),
                                                        "' points to '", name, "'; move it first"));
    }
    record.clear_shaders();
    record.clear_builds();
    record.clear_pipelines();
    record.clear_captures();
    record.set_withdrawn(true);
    return absl::OkStatus();
  });
  return status.ok() ? release : status;
}

}  // namespace kiln::server
