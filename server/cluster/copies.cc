#include "server/cluster/copies.h"

#include <limits>

#include "cache/file.h"
#include "server/admin/references.h"
#include "server/cluster/objects.h"

namespace kiln::server {

using cache::Keeping;

Copies::Copies(cache::Store& store, cache::s3::Bucket& bucket)
    : store_(store),
      bucket_(bucket),
      generation_file_(store.database().folder().string() + ".generation"),
      generation_(cache::read_file(generation_file_).value_or("")) {}

absl::Status Copies::refresh() {
  const std::lock_guard lock(mutex_);
  const cache::Found<std::string> generation = bucket_.get(kGenerationKey);
  if (!generation.outage().ok()) return generation.outage();
  if (generation.value_or("") != generation_) {
    if (absl::Status status = find_strays(); !status.ok()) return status;
    generation_ = generation.value_or("");
  } else if (strays_.empty() || std::chrono::steady_clock::now() < next_try_) {
    return absl::OkStatus();
  }
  next_try_ = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  absl::Status status = drop_strays();
  if (!status.ok() || !strays_.empty()) return status;
  return cache::replace_file(generation_file_, generation_);
}

absl::Status Copies::find_strays() {
  std::vector<std::string> strays;
  for (const cache::TableInfo& info : cache::kTables) {
    if (info.keeping == Keeping::kRoot) continue;
    // A copy is made after its object, so this order takes no new one for a stray.
    absl::flat_hash_set<cache::RowId> unseen;
    const auto for_each = [](auto visit) {
      return [visit](const cache::Database::Entry& row) {
        visit(row.name);
        return absl::OkStatus();
      };
    };
    const std::string prefix = prefix_of(info.table);
    const cache::Database& own = store_.database();
    absl::Status status =
        own.list(prefix, for_each([&](auto name) { unseen.insert(cache::id_of(name)); }));
    if (status.ok() && !unseen.empty()) {
      status =
          store_.list_rows(prefix, for_each([&](auto name) { unseen.erase(cache::id_of(name)); }));
    }
    if (status.ok() && !unseen.empty()) {
      status = own.list(prefix, for_each([&](auto name) {
                          if (unseen.contains(cache::id_of(name))) strays.emplace_back(name);
                        }));
    }
    if (!status.ok()) return status;
  }
  for (const std::string& name : strays) {
    // A publish looks its modules up more than once, and a module is never wrong.
    if (is_kept_as(Keeping::kCached, name) && cache::table_of(name) != cache::Table::kModules) {
      store_.doubts().add(name);
    }
  }
  strays_ = std::move(strays);
  return absl::OkStatus();
}

// The bucket may have lost a blob and kept, or since regained, the row that a call has used.
absl::StatusOr<absl::flat_hash_set<cache::RowId>> Copies::find_needed(const cache::Eraser& eraser) {
  absl::flat_hash_set<cache::RowId> needed;
  const auto need = [&](const std::string& name) { needed.insert(cache::id_of(name)); };
  for (const cache::TableInfo& info : cache::kTables) {
    if (info.keeping != Keeping::kCached) continue;
    absl::Status status = store_.database().list(prefix_of(info.table), [&](const auto& row) {
      if (eraser.is_in_use(row.name) || store_.uses().is_reserved(row.name)) {
        need(std::string(row.name));
        for_each_reference(store_, row.name, need);
      }
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
  }
  return needed;
}

absl::Status Copies::drop_strays() {
  if (strays_.empty()) return absl::OkStatus();
  cache::Eraser eraser(store_);
  const size_t before = strays_.size();
  absl::Status status;
  // Rows first: one that a call finds meanwhile stays, and then keeps its blobs.
  for (const std::string& name : strays_) {
    if (!is_kept_as(Keeping::kBlob, name) && !store_.uses().is_reserved(name)) {
      status.Update(eraser.erase(name));
    }
  }
  status.Update(eraser.flush());
  const auto needed = status.ok() ? find_needed(eraser) : status;
  if (!needed.ok()) return needed.status();
  for (const std::string& name : strays_) {
    if (is_kept_as(Keeping::kBlob, name) && !needed->contains(cache::id_of(name))) {
      status.Update(eraser.erase(name));
    }
  }
  status.Update(eraser.flush());
  std::erase_if(strays_,
                [&](const std::string& name) { return !store_.database().get(name).ok(); });
  if (!status.ok() || strays_.size() == before) return status;
  return store_.database().shrink(std::numeric_limits<uint64_t>::max());
}

}  // namespace kiln::server
