#include "server/mesa/profiles.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "mesa/profile.h"
#include "server/releases/chunks.h"

namespace kiln::server {
namespace {

using cache::Table;
using v1::Registration;

std::string name_of(const std::string& sha256) { return absl::BytesToHexString(sha256); }

absl::Duration since(int64_t seconds) { return absl::Now() - absl::FromUnixSeconds(seconds); }

}  // namespace

v1::Target target_of(const Registration& registration) {
  v1::Target target;
  target.mutable_mesa()->set_profile(registration.sha256());
  return target;
}

absl::StatusOr<Registration> Profiles::add(const cache::Title& title,
                                           const v1::DriverProfile& profile) {
  if (absl::Status status = mesa::check_profile(profile); !status.ok()) return status;
  const std::string sha256 = mesa::profile_digest(profile).bytes();
  if (auto known = find(title, sha256); !absl::IsNotFound(known.status())) return known;

  size_t count = 0;
  absl::Status status =
      store_.list_rows(row_name(Table::kDriverProfiles, title), [&](const cache::Database::Entry&) {
        if (++count < kMaxInTitle) return absl::OkStatus();
        return absl::ResourceExhaustedError(absl::StrCat(
            "the title has ", kMaxInTitle, " driver profiles; `kiln device retire` makes room"));
      });
  Registration registration;
  registration.set_sha256(sha256);
  *registration.mutable_profile() = profile;
  registration.set_registered(absl::ToUnixSeconds(absl::Now()));
  if (status.ok()) status = write(title, registration);
  if (!status.ok()) return status;
  return registration;
}

absl::StatusOr<Registration> Profiles::find(const cache::Title& title,
                                            const std::string& sha256) const {
  if (const auto digest = cache::Digest::from_bytes(sha256, "profile's digest"); !digest.ok())
    return digest.status();
  const auto found =
      store_.find_record<Registration>(Table::kDriverProfiles, title, name_of(sha256));
  if (found) return *found;
  return found.failure(absl::NotFoundError(
      absl::StrCat("the title '", title.name(), "' has no driver profile ", name_of(sha256))));
}

absl::StatusOr<std::vector<Registration>> Profiles::list(const cache::Title& title) const {
  return store_.list_records<Registration>(Table::kDriverProfiles, title);
}

absl::Status Profiles::note_use(const cache::Title& title, Registration registration) {
  if (since(registration.last_used()) < check_interval()) return absl::OkStatus();
  registration.set_last_used(absl::ToUnixSeconds(absl::Now()));
  return write(title, registration);
}

absl::StatusOr<Registration> Profiles::retire(const cache::Title& title,
                                              const std::string& sha256) {
  absl::StatusOr<Registration> registration = find(title, sha256);
  if (!registration.ok()) return registration;
  const auto releases = catalogue_.list_records(title);
  if (!releases.ok()) return releases.status();

  const auto is_for_it = [&](const internal::BuildRecord& build) {
    return build.summary().edition().target().mesa().profile() == sha256;
  };
  for (const internal::ReleaseRecord& listed : *releases) {
    if (std::ranges::none_of(listed.builds(), is_for_it)) continue;
    absl::Status status =
        catalogue_.amend(title, listed.name(), [&](internal::ReleaseRecord& release) {
          erase_builds(release, is_for_it);
          return absl::OkStatus();
        });
    if (!status.ok()) return status;
  }
  // Last, so that a failure leaves something to retire again.
  absl::Status status = store_.erase_root(Table::kDriverProfiles, title, name_of(sha256));
  if (!status.ok()) return status;
  return registration;
}

absl::Status Profiles::retire_stale() {
  const auto titles = store_.list_titles(Table::kDriverProfiles);
  if (!titles.ok()) return titles.status();
  absl::Status status;
  for (const cache::Title& title : *titles) {
    const absl::StatusOr<std::vector<Registration>> profiles = list(title);
    if (!profiles.ok()) return profiles.status();
    for (const Registration& one : *profiles) {
      if (one.last_used() == 0 || since(one.last_used()) < kept_for_) continue;
      spdlog::info("retiring the unused driver profile {} of '{}'", name_of(one.sha256()),
                   absl::CHexEscape(title.name()));
      status.Update(retire(title, one.sha256()).status());
    }
  }
  return status;
}

absl::Duration Profiles::check_interval() const { return std::min(absl::Hours(1), kept_for_ / 8); }

absl::Status Profiles::write(const cache::Title& title, const Registration& registration) {
  cache::Update update;
  update.add_record(Table::kDriverProfiles, title, name_of(registration.sha256()), registration);
  return store_.publish({&update, 1});
}

}  // namespace kiln::server
