#include "server/cluster/cluster_rows.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <thread>

#include "proto/outage.h"
#include "server/admin/references.h"
#include "server/cluster/ledger_lock.h"
#include "server/cluster/nats_queue.h"
#include "server/cluster/objects.h"

namespace kiln::server {
namespace {

using cache::Found;
using cache::Keeping;
using cache::Table;
using cache::s3::Bucket;
using Row = cache::Database::Row;

constexpr std::string_view kRootsPrefix = "rows/";
constexpr size_t kRowsAtOnce = 1024;

bool is_root(std::string_view name) { return is_kept_as(Keeping::kRoot, name); }
// Its entry holds only the digest of a blob, which holds the payload.
bool is_release(std::string_view name) { return cache::table_of(name) == Table::kReleases; }

std::string entry_of(std::string_view name) { return std::string(kRootsPrefix) + key_of_row(name); }
std::string payload_of(const std::string& value) { return value.substr(cache::Digest::kSize); }

std::vector<std::string> keys_of_objects(std::span<const std::string> names) {
  std::vector<std::string> keys;
  for (const std::string& name : names) {
    if (!is_root(name)) keys.push_back(key_of_row(name));
  }
  return keys;
}

}  // namespace

absl::Status ClusterRows::check_role() const {
  if (parts_.ledger != nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError("this node is a worker; ask a front end");
}

absl::Status ClusterRows::check_identity() {
  // In this order, a first start that another node makes meanwhile is not taken for a stranger's.
  const Found<std::string> marked = parts_.bucket.get(kIdentityKey);
  if (!marked.outage().ok() || parts_.ledger == nullptr) return marked.outage();
  std::string identity;
  absl::Status status = parts_.ledger->change(kIdentityKey, [&](const auto& known) {
    identity = known.value_or(random_name());
    return absl::StatusOr<std::string>(identity);
  });
  if (!status.ok() || marked == identity) return status;
  if (!marked) return parts_.bucket.put({kIdentityKey, identity});
  return absl::FailedPreconditionError(
      "the bucket belongs to another cluster, or NATS has lost its data. Give this cluster a "
      "prefix of its own; or, if the other is gone for good, delete the object 'cluster' and "
      "restore a backup");
}

Found<std::string> ClusterRows::value_of_root(const std::string& name,
                                              const std::string& entry) const {
  if (!is_release(name)) return entry;
  const Found<std::string> payload = parts_.store.read_blob(entry);
  if (!payload) return payload.outage();
  return cache::seal(name, *payload);
}

Found<std::string> ClusterRows::get_root(const std::string& name) {
  if (absl::Status status = check_role(); !status.ok()) return status;
  const auto entry = parts_.ledger->get(entry_of(name));
  if (!entry.ok() || !*entry) return entry.status();
  return value_of_root(name, (*entry)->value);
}

std::vector<Found<std::string>> ClusterRows::get(std::span<const std::string> names) {
  std::vector<Found<std::string>> objects = parts_.bucket.get(keys_of_objects(names));
  std::vector<Found<std::string>> values;
  values.reserve(names.size());
  auto object = objects.begin();
  for (const std::string& name : names) {
    values.push_back(is_root(name) ? get_root(name) : std::move(*object++));
  }
  return values;
}

absl::Status ClusterRows::list(std::string_view prefix, cache::Database::Visit visit) {
  const auto visit_key = [&](const Bucket::Listed& object) {
    if (parts_.store.database().is_interrupted())
      return absl::CancelledError("the daemon is stopping");
    const std::optional<std::string> name = row_of_key(object.key);
    if (!name) return absl::OkStatus();
    return visit({.name = *name, .bytes = object.bytes, .written = object.written});
  };
  if (!is_root(prefix)) return parts_.bucket.list(key_of_row(prefix), visit_key);

  if (absl::Status status = check_role(); !status.ok()) return status;
  const auto entries = parts_.ledger->list(entry_of(prefix));
  if (!entries.ok()) return entries.status();
  for (const Ledger::Entry& entry : *entries) {
    absl::Status status = visit_key({.key = entry.key.substr(kRootsPrefix.size())});
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status ClusterRows::put_objects(std::span<const Row* const> rows) {
  // Blobs first, then the rows that name them. A description may come with its result.
  for (const bool are_blobs : {true, false}) {
    std::vector<Bucket::Object> objects;
    absl::flat_hash_set<std::string_view> names;
    for (const Row* const row : rows) {
      if (!is_root(row->name) && is_kept_as(Keeping::kBlob, row->name) == are_blobs &&
          names.insert(row->name).second) {
        objects.push_back({key_of_row(row->name), row->value});
      }
    }
    if (absl::Status status = parts_.bucket.put(objects); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status ClusterRows::put(std::span<const Row* const> rows) {
  absl::Status status = put_objects(rows);
  for (const cache::TableInfo& info : cache::kTables) {
    for (const Row* const row : rows) {
      if (status.ok() && info.keeping == Keeping::kRoot && cache::table_of(row->name) == info.table)
        status = put_root(*row);
    }
  }
  return status;
}

// What a root that changes has referred to before is safe already. One that is written again as it
// is has all of it checked, which is how publishing a release again heals it.
absl::StatusOr<std::vector<std::string>> ClusterRows::list_needs(
    const Row& row, const Ledger::Entry& before) const {
  const cache::Store& store = parts_.store;
  const uint64_t outages = store.outages();
  absl::flat_hash_set<std::string> seen;
  if (before.version != Ledger::Version::kAbsent) {
    const Found<std::string> old = value_of_root(row.name, before.value);
    if (old && *old != row.value && cache::unseal(row.name, *old)) {
      for_each_reference(store, row.name, payload_of(*old),
                         [&](const std::string& name) { seen.insert(name); });
    }
  }
  std::vector<std::string> blobs;
  std::vector<std::string> records;
  const auto need = [&](const std::string& name) {
    if (is_root(name) || !seen.insert(name).second) return;
    (is_kept_as(Keeping::kBlob, name) ? blobs : records).push_back(name);
  };
  for_each_reference(store, row.name, payload_of(row.value), need);
  store.prefetch(records);
  // Records refer only to blobs.
  for (const std::string& record : records) for_each_reference(store, record, need);
  if (store.outages() != outages) return protocol::outage("the bucket is unavailable");
  blobs.insert(blobs.end(), records.begin(), records.end());
  return blobs;
}

absl::Status ClusterRows::supply(const std::string& root, std::span<const std::string> names) {
  while (!names.empty()) {
    const auto some = names.first(std::min(names.size(), kRowsAtOnce));
    names = names.subspan(some.size());
    const auto lacking = parts_.bucket.find_lacking(keys_of_objects(some));
    if (!lacking.ok()) return lacking.status();
    std::vector<Row> copies;
    copies.reserve(lacking->size());
    std::vector<const Row*> rows;
    for (const size_t position : *lacking) {
      std::optional<Row> copy = parts_.store.own_copy(some[position]);
      if (!copy) {
        return absl::AbortedError(absl::StrCat(cache::describe_row(root), " needs ",
                                               cache::describe_row(some[position]),
                                               ", which has left the bucket; publish it again"));
      }
      rows.push_back(&copies.emplace_back(*std::move(copy)));
    }
    if (absl::Status status = put_objects(rows); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status ClusterRows::put_root(const Row& row) {
  if (absl::Status status = check_role(); !status.ok()) return status;
  const auto found = parts_.ledger->get(entry_of(row.name));
  if (!found.ok()) return found.status();
  const Ledger::Entry before = found->value_or(Ledger::Entry());
  const auto write = [&](const std::string& entry) {
    absl::Status status = parts_.ledger->put(entry_of(row.name), entry, before.version).status();
    if (!absl::IsAborted(status)) return status;
    return absl::AbortedError(cache::describe_row(row.name) + " changed meanwhile; try again");
  };

  const absl::StatusOr<std::vector<std::string>> needs = list_needs(row, before);
  if (!needs.ok()) return needs.status();
  if (needs->empty() && !is_release(row.name)) return write(row.value);

  const absl::StatusOr<std::unique_ptr<cache::Lock>> upkeep = lock_for_upkeep();
  absl::Status status = upkeep.ok() ? supply(row.name, *needs) : upkeep.status();
  std::string entry = row.value;
  if (status.ok() && is_release(row.name)) {
    const cache::Digest digest = cache::Digest::of(payload_of(row.value));
    cache::Update record;
    record.add_blob(digest, payload_of(row.value));
    status = parts_.store.publish({&record, 1});
    entry = digest.bytes();
  }
  if (status.ok()) status = (*upkeep)->check();
  return status.ok() ? write(entry) : status;
}

absl::Status ClusterRows::erase(std::span<const std::string> names) {
  absl::Status status = check_role();
  for (const std::string& name : names) {
    if (status.ok() && is_root(name)) status = parts_.ledger->erase(entry_of(name));
  }
  return status.ok() ? parts_.bucket.erase(keys_of_objects(names)) : status;
}

absl::StatusOr<std::unique_ptr<cache::Lock>> ClusterRows::lock(const std::string& name) {
  if (absl::Status status = check_role(); !status.ok()) return status;
  return take_lock(*parts_.ledger, name, parts_.lease,
                   [&] { return !parts_.store.database().is_interrupted(); });
}

absl::StatusOr<std::unique_ptr<cache::Lock>> ClusterRows::lock_for_upkeep() {
  return lock("upkeep");
}

absl::StatusOr<int64_t> ClusterRows::prepare_removal() {
  // Written to read the bucket's clock, which counts in seconds.
  constexpr const char* kClockKey = "clock";
  constexpr std::chrono::seconds kSettlingTime(2);
  absl::Status status = check_role();
  if (status.ok()) status = check_identity();
  if (status.ok()) status = parts_.bucket.put({kClockKey, "now"});
  if (!status.ok()) return status;
  int64_t now = 0;
  status = parts_.bucket.list(kClockKey, [&](const Bucket::Listed& clock) {
    now = clock.written;
    return absl::OkStatus();
  });
  if (status.ok()) status = discard_old_parcels(now);
  if (!status.ok()) return status;
  std::this_thread::sleep_for(kSettlingTime);
  return now;
}

absl::Status ClusterRows::discard_old_parcels(int64_t now) {
  std::vector<std::string> old;
  const absl::Status status = parts_.bucket.list(kParcelPrefix, [&](const Bucket::Listed& parcel) {
    if (std::chrono::seconds(now - parcel.written) > kLongestJob) old.push_back(parcel.key);
    return absl::OkStatus();
  });
  return status.ok() ? parts_.bucket.erase(old) : status;
}

absl::Status ClusterRows::announce_removal() {
  const absl::Status status = parts_.bucket.put({kGenerationKey, random_name()});
  return status.ok() ? parts_.copies.refresh() : status;
}

}  // namespace kiln::server
