#include "client/device/sync.h"

#include <algorithm>

#include "client/device/usage_file.h"
#include "client/mesa/databases.h"
#include "proto/usage_tally.h"

namespace kiln::device {
namespace {

namespace fs = std::filesystem;
using cache::PackFile;

fs::path beside(const fs::path& pack, const char* kind) { return fs::path(pack) += kind; }

absl::StatusOr<v1::Location> locate(client::Connection& connection, const Subscription& wanted,
                                    Transfer& transfer) {
  v1::LocateRequest request;
  request.set_title(wanted.title.name());
  wanted.release.empty() ? request.set_channel(wanted.channel)
                         : request.set_release(wanted.release);
  *request.mutable_target() = wanted.target;
  absl::StatusOr<v1::Location> location = connection.ask<v1::Location>(request);
  if (location.ok()) transfer.bytes += request.ByteSizeLong() + location->ByteSizeLong();
  return location;
}

// A sound signature is not enough: it must also be on what was asked for.
absl::Status check_location(const v1::Location& location, const Subscription& wanted,
                            const cache::PublicKeys& keys, v1::Edition& edition,
                            v1::Pointer& pointer) {
  absl::Status status = cache::open_signed(location.edition(), keys, edition);
  if (status.ok()) status = check_subject(edition, wanted.title, wanted.target);
  if (!status.ok()) return cache::about("the release is refused", status);
  bool is_wanted = edition.release() == wanted.release;
  if (wanted.release.empty()) {
    status = cache::open_signed(location.pointer(), keys, pointer);
    if (!status.ok()) return cache::about("the channel's pointer is refused", status);
    is_wanted = pointer.title() == wanted.title.name() && pointer.channel() == wanted.channel &&
                pointer.release() == edition.release() && pointer.contents() == edition.contents();
  }
  if (is_wanted) return absl::OkStatus();
  return absl::PermissionDeniedError("the daemon offers a release that was not asked for");
}

bool is_edition(const absl::StatusOr<PackFile>& pack, const v1::Signed& envelope) {
  return pack.ok() && pack->envelope().SerializeAsString() == envelope.SerializeAsString();
}

std::vector<PackFile> map_those_there(std::initializer_list<fs::path> paths) {
  std::vector<PackFile> files;
  for (const fs::path& path : paths) {
    if (absl::StatusOr<PackFile> file = PackFile::map(path); file.ok()) files.push_back(*file);
  }
  return files;
}

// No sync fails for its statistics. Those that the daemon refuses are dropped.
void send_usage(client::Connection& connection, const Folder& folder,
                const Subscription& subscription, const std::string& release_held) {
  const UsageFile file(folder, subscription.title, subscription.target);
  v1::Usage usage = file.take();
  usage.set_title(subscription.title.name());
  *usage.mutable_target() = subscription.target;
  v1::Usage report = usage;
  if (const absl::StatusOr<std::string> id = folder.device_id(); id.ok()) {
    v1::Device& device = *report.mutable_device();
    device.set_id(*id);
    if (subscription.release.empty()) device.set_channel(subscription.channel);
    device.set_release(release_held);
  }
  const absl::Status status = connection.ask<v1::ReportResponse>(report).status();
  if (!status.ok() && !absl::IsInvalidArgument(status) && !protocol::is_empty(usage))
    file.add(usage).IgnoreError();
}

// An edition for Mesa may grow between the calls of one sync.
absl::StatusOr<Synced> repeat_if_overtaken(absl::FunctionRef<absl::StatusOr<Synced>()> attempt) {
  constexpr int kAttempts = 4;
  absl::StatusOr<Synced> synced = attempt();
  for (int made = 1; made < kAttempts && absl::IsAborted(synced.status()); ++made)
    synced = attempt();
  return synced;
}

absl::StatusOr<Synced> export_once(client::Connection& connection, const Subscription& subscription,
                                   const cache::PublicKeys& keys, const fs::path& path) {
  Synced synced{.has_changed = true};
  const absl::StatusOr<v1::Location> location = locate(connection, subscription, synced.transfer);
  if (!location.ok()) return location.status();
  v1::Pointer pointer;
  absl::Status status = check_location(*location, subscription, keys, synced.edition, pointer);
  if (!status.ok()) return status;

  const std::vector<PackFile> sources = map_those_there({path});
  status = download(connection,
                    {location->edition(), synced.edition, sources, beside(path, ".draft"), path},
                    synced.transfer);
  if (!status.ok()) return status;
  return synced;
}

class Syncer {
 public:
  Syncer(client::Connection& connection, const Folder& folder, const SyncRules& rules,
         const cache::Trust& pinned, std::set<fs::path> kept)
      : connection_(connection),
        folder_(folder),
        rules_(rules),
        pinned_(pinned),
        trust_(pinned),
        kept_(std::move(kept)) {}

  absl::StatusOr<Synced> sync(const Subscription& subscription) {
    const fs::path path = folder_.pack_path(subscription.title, subscription.target);
    const absl::StatusOr<PackFile> held = PackFile::map(path);
    const std::string release_held = held.ok() ? held->edition().release() : "";
    Synced synced;
    const absl::StatusOr<v1::Location> location =
        locate(connection_, subscription, synced.transfer);
    if (!absl::IsUnavailable(location.status()))
      send_usage(connection_, folder_, subscription, release_held);
    if (!location.ok()) return location.status();
    for (const v1::Signed& change : location->key_changes()) trust_.follow(change);
    v1::Pointer pointer;
    absl::Status status =
        check_location(*location, subscription, trust_.keys, synced.edition, pointer);
    if (status.ok() && subscription.release.empty()) status = folder_.admit(pointer);
    if (status.ok()) status = pin_new_keys();
    if (!status.ok()) return status;

    synced.has_changed = !is_edition(held, location->edition()) ||
                         (rules_.checks_whole_packs && !held->check_whole().ok());
    status = synced.has_changed ? replace(path, location->edition(), synced) : keep(path);
    if (!status.ok()) return status;
    const absl::StatusOr<bool> has_written = install_database(
        folder_, path, rules_.checks_whole_packs ? Scrutiny::kReadThrough : Scrutiny::kTrustStamp);
    if (!has_written.ok()) return has_written.status();
    synced.has_changed |= *has_written;
    if (synced.edition.release() != release_held)
      send_usage(connection_, folder_, subscription, synced.edition.release());
    return synced;
  }

  // Only once no pack of these subscriptions needs them.
  absl::Status unpin_retired_keys() const {
    return trust_ == pinned_ ? absl::OkStatus() : folder_.write_trust(trust_);
  }

 private:
  absl::Status pin_new_keys() {
    cache::Trust both = pinned_;
    both.keys.insert(trust_.keys.begin(), trust_.keys.end());
    absl::Status status = both == pinned_ ? absl::OkStatus() : folder_.write_trust(both);
    if (status.ok()) pinned_ = both;
    return status;
  }

  absl::Status keep(const fs::path& path) const {
    std::error_code error;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    for (const char* kind : {".draft", ".spare"}) fs::remove(beside(path, kind), error);
    return folder_.make_room(0, rules_.budget, kept_);
  }

  absl::Status replace(const fs::path& path, const v1::Signed& envelope, Synced& synced) {
    const fs::path draft = beside(path, ".draft");
    const fs::path spare = beside(path, ".spare");
    std::error_code error;
    // A draft of another release may still have some of this one's blobs.
    if (!is_edition(PackFile::map(draft), envelope)) fs::rename(draft, spare, error);

    const uint64_t bytes =
        cache::PackLayout(cache::write_pack_head(envelope).size(), synced.edition).end;
    kept_.insert(draft);
    absl::Status status = folder_.make_room(
        (fs::exists(draft, error) ? 0 : bytes) + most_database_bytes(synced.edition), rules_.budget,
        kept_);
    if (!status.ok()) return status;

    status = download(connection_,
                      {envelope, synced.edition, map_those_there({path, spare}), draft, path},
                      synced.transfer);
    if (status.ok()) fs::remove(spare, error);
    return status;
  }

  client::Connection& connection_;
  const Folder& folder_;
  const SyncRules& rules_;
  // What the folder has, and what the daemon's changes make of it.
  cache::Trust pinned_;
  cache::Trust trust_;
  std::set<fs::path> kept_;
};

}  // namespace

absl::StatusOr<std::vector<absl::StatusOr<Synced>>> sync(
    client::Connection& connection, const Folder& folder,
    std::span<const Subscription> subscriptions, const SyncRules& rules) {
  const absl::StatusOr<cache::Descriptor> lock = folder.lock();
  if (!lock.ok()) return lock.status();
  const absl::StatusOr<cache::Trust> pinned = folder.require_trust();
  if (!pinned.ok()) return pinned.status();
  std::set<fs::path> kept;
  for (const Subscription& one : subscriptions)
    kept.insert(folder.pack_path(one.title, one.target));

  Syncer syncer(connection, folder, rules, *pinned, std::move(kept));
  std::vector<absl::StatusOr<Synced>> outcomes;
  for (const Subscription& one : subscriptions)
    outcomes.push_back(repeat_if_overtaken([&] { return syncer.sync(one); }));
  if (std::ranges::all_of(outcomes, [](const auto& outcome) { return outcome.ok(); })) {
    if (absl::Status status = syncer.unpin_retired_keys(); !status.ok()) return status;
  }
  return outcomes;
}

absl::StatusOr<Synced> export_pack(client::Connection& connection, const Subscription& subscription,
                                   const fs::path& path) {
  if (absl::Status status = cache::check_replaceable(path); !status.ok())
    return cache::about(path, status);
  const absl::StatusOr<v1::Keys> listed = connection.ask<v1::Keys>(v1::ManageKeysRequest());
  if (!listed.ok()) return listed.status();
  cache::PublicKeys keys;
  for (const std::string& bytes : listed->keys()) {
    if (const auto key = cache::PublicKey::from_bytes(bytes)) keys.insert(*key);
  }
  return repeat_if_overtaken([&] { return export_once(connection, subscription, keys, path); });
}

absl::StatusOr<v1::Edition> import_pack(const Folder& folder, const fs::path& path,
                                        uint64_t budget) {
  const absl::StatusOr<cache::Descriptor> lock = folder.lock();
  if (!lock.ok()) return lock.status();
  const absl::StatusOr<cache::Pack> pack = folder.open_pack(path);
  if (!pack.ok()) return pack.status();
  const v1::Edition& edition = pack->edition();
  const absl::StatusOr<cache::Title> title = cache::Title::parse(edition.title());
  absl::Status status = title.ok() ? pack->file().check_whole() : title.status();
  if (status.ok() && edition.release().empty()) {
    status = absl::InvalidArgumentError("the pack is not of a release");
  }
  if (!status.ok()) return cache::about(path, status);

  const fs::path destination = folder.pack_path(*title, edition.target());
  status = folder.make_room(pack->file().bytes().size() + most_database_bytes(edition), budget,
                            {destination});
  if (!status.ok()) return status;
  status = cache::replace_file(destination, pack->file().bytes(),
                               {.is_durable = true, .draft = beside(destination, ".draft")});
  if (!status.ok()) return cache::about(destination, status);
  status = install_database(folder, destination, Scrutiny::kReadThrough).status();
  if (!status.ok()) return status;
  return edition;
}

}  // namespace kiln::device
