#include "server/admin/removal.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <set>

#include "cache/identity.h"
#include "server/admin/references.h"
#include "server/admin/site.h"

namespace kiln::server {
namespace {

using cache::id_of;
using cache::Keeping;
using cache::RowId;
using cache::Table;
using Entry = cache::Database::Entry;
using RowIds = absl::flat_hash_set<RowId>;

constexpr size_t kLeastCompilerBytes = 4;
constexpr int kTitlesListed = 100;

// The first failure stops all the steps after it, so nothing is erased on a partial view.
class Remover {
 public:
  Remover(cache::Store& store, Site& site) : store_(store), site_(site) {
    removal_.set_bytes_before(measure());
  }

  void for_each(std::string_view prefix, absl::FunctionRef<void(const Entry&)> visit) {
    if (!status_.ok()) return;
    status_.Update(site_.list(prefix, [&](const Entry& row) {
      visit(row);
      return status_;
    }));
  }
  void for_each_in(Keeping keeping, absl::FunctionRef<void(const Entry&)> visit) {
    for (const cache::TableInfo& info : cache::kTables) {
      if (info.keeping == keeping) for_each(prefix_of(info.table), visit);
    }
  }
  void prefetch(Table table) {
    if (status_.ok()) status_ = site_.prefetch(prefix_of(table));
  }

  void erase_roots(const cache::Title& title) {
    for (const cache::TableInfo& info : std::views::reverse(cache::kTables)) {
      if (info.keeping != Keeping::kRoot) continue;
      for_each(row_name(info.table, title), [&](const Entry& row) { erase(row); });
    }
    flush();
  }

  void find_what_releases_keep() {
    for (const cache::TableInfo& info : cache::kTables) {
      if (info.keeping == Keeping::kCached) prefetch(info.table);
    }
    const auto keep = [&](const std::string& name) { released_.insert(id_of(name)); };
    for_each(prefix_of(Table::kReleases), [&](const Entry& row) {
      const cache::Found<std::string> record = store_.read_row(row.name);
      // In a cluster, the record itself is a blob.
      if (record) keep(cache::blob_name(cache::Digest::of(*record).view()));
      if (!record || !for_each_reference(store_, row.name, *record, keep))
        damaged_.insert(cache::title_of(row.name));
    });
  }

  // A damaged release may need any result or module of its title. Publishing it again makes the
  // rest.
  bool is_released(std::string_view name) const {
    return released_.contains(id_of(name)) ||
           (cache::table_of(name) != Table::kBlobs && damaged_.contains(cache::title_of(name)));
  }

  absl::StatusOr<v1::Removal> remove(absl::FunctionRef<bool(const Entry&)> is_chosen,
                                     uint64_t goal_bytes) {
    for_each_in(Keeping::kCached, [&](const Entry& row) {
      if (!is_chosen(row)) return;
      if (is_released(row.name))
        return removal_.set_kept_by_releases(removal_.kept_by_releases() + 1);
      if (site_.is_needed_by_call(row))
        return removal_.set_kept_by_calls(removal_.kept_by_calls() + 1);
      erase(row);
    });
    flush();
    sweep();
    released_ = {};
    if (status_.ok()) status_ = site_.finish(goal_bytes);
    removal_.set_bytes_after(measure());
    if (!status_.ok()) return status_;

    removal_.set_results(site_.erased(Table::kArtifacts) + site_.erased(Table::kReplays));
    removal_.set_modules(site_.erased(Table::kModules));
    removal_.set_releases(site_.erased(Table::kReleases));
    for (const cache::Title& title : damaged_) {
      if (removal_.damaged_titles_size() < kTitlesListed) removal_.add_damaged_titles(title.name());
    }
    return removal_;
  }

 private:
  void erase(const Entry& row) { status_.Update(site_.erase(row)); }
  void flush() {
    if (status_.ok()) status_ = site_.flush();
  }

  uint64_t measure() {
    const absl::StatusOr<uint64_t> bytes = status_.ok() ? site_.bytes() : status_;
    status_ = bytes.status();
    return bytes.value_or(0);
  }

  // After the erasures, as a call may have come to need a row that was chosen.
  void sweep() {
    RowIds& needed = released_;
    for_each_in(Keeping::kCached, [&](const Entry& row) {
      needed.insert(id_of(row.name));
      for_each_reference(store_, row.name,
                         [&](const std::string& blob) { needed.insert(id_of(blob)); });
    });
    for_each_in(Keeping::kDescribing, [&](const Entry& row) {
      if (!needed.contains(id_of(cache::artifact_of(row.name)))) erase(row);
    });
    for_each(prefix_of(Table::kBlobs), [&](const Entry& row) {
      if (!needed.contains(id_of(row.name))) erase(row);
    });
    flush();
  }

  cache::Store& store_;
  Site& site_;
  RowIds released_;
  std::set<cache::Title> damaged_;
  v1::Removal removal_;
  absl::Status status_;
};

// Rows whose last use is not known tie, and must not all go together.
using Rank = std::pair<cache::UseLog::Time, RowId>;

Rank rank_of(const Site& site, const Entry& row) { return {site.last_use(row), id_of(row.name)}; }

// The store fits the budget if all of a lower rank goes.
Rank find_cut(const cache::Store& store, const Site& site, Remover& remover, uint64_t budget) {
  struct Blob {
    uint32_t bytes = 0;
    uint32_t users = 0;
  };
  struct Candidate {
    Rank rank;
    uint32_t bytes;
    absl::InlinedVector<RowId, 2> blobs;
  };
  absl::flat_hash_map<RowId, Blob> blobs;
  uint64_t live = 0;
  remover.for_each(prefix_of(Table::kBlobs), [&](const Entry& row) {
    const bool is_released = remover.is_released(row.name);
    if (is_released) live += row.bytes;
    if (!is_released) blobs[id_of(row.name)].bytes = row.bytes;
  });
  uint64_t describing = 0;
  remover.for_each_in(Keeping::kDescribing, [&](const Entry& row) { describing += row.bytes; });

  std::vector<Candidate> candidates;
  uint64_t rows = 0;
  remover.for_each_in(Keeping::kCached, [&](const Entry& row) {
    ++rows;
    live += row.bytes;
    Candidate candidate{rank_of(site, row), static_cast<uint32_t>(row.bytes), {}};
    for_each_reference(store, row.name, [&](const std::string& name) {
      const auto blob = blobs.find(candidate.blobs.emplace_back(id_of(name)));
      if (blob != blobs.end() && blob->second.users++ == 0) live += blob->second.bytes;
    });
    if (!remover.is_released(row.name) && !site.is_needed_by_call(row))
      candidates.push_back(std::move(candidate));
  });
  live += describing;

  // RocksDB's own files and indices take the rest.
  const uint64_t room = budget - std::min(budget, budget / 50 + (uint64_t{32} << 10));
  std::ranges::sort(candidates, {}, &Candidate::rank);
  for (const Candidate& candidate : candidates) {
    if (live <= room) return candidate.rank;
    live -= candidate.bytes + describing / rows;
    for (const RowId id : candidate.blobs) {
      const auto blob = blobs.find(id);
      if (blob != blobs.end() && --blob->second.users == 0) live -= blob->second.bytes;
    }
  }
  // Only what must stay is left. If that is too much, all of it is counted as kept.
  if (live > room) return {std::numeric_limits<cache::UseLog::Time>::max(), {}};
  return candidates.empty() ? Rank() : Rank(candidates.back().rank.first + 1, {});
}

absl::StatusOr<RowIds> keyed_results(const cache::Title& title,
                                     const v1::PurgeRequest::Keys& keys) {
  RowIds rows;
  for (const std::string& key : keys.keys()) {
    if (const auto digest = cache::Digest::from_bytes(key, "key"); !digest.ok())
      return digest.status();
    rows.insert(id_of(row_name(Table::kArtifacts, title, key)));
  }
  return rows;
}

absl::StatusOr<v1::Removal> collect_at(cache::Store& store, Site& site, uint64_t budget) {
  Remover remover(store, site);
  remover.find_what_releases_keep();
  const Rank cut = find_cut(store, site, remover, budget);
  return remover.remove([&](const Entry& row) { return rank_of(site, row) < cut; }, budget);
}

}  // namespace

absl::StatusOr<v1::Removal> collect(cache::Store& store, uint64_t budget) {
  const absl::StatusOr<std::unique_ptr<Site>> site = Site::open(store, Site::Purpose::kRemoval);
  return site.ok() ? collect_at(store, **site, budget) : site.status();
}

absl::StatusOr<v1::Removal> collect_own(cache::Store& store, uint64_t budget) {
  return collect_at(store, *Site::open_own(store), budget);
}

absl::StatusOr<v1::Removal> purge(cache::Store& store, const v1::PurgeRequest& request) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(request.title());
  if (!title.ok()) return title.status();
  const bool by_compiler = request.has_compiler() || request.other_compilers();
  if (!by_compiler && !request.has_keys() && !request.all()) {
    return absl::InvalidArgumentError("the request names nothing to purge");
  }
  if (request.has_compiler() && request.compiler().size() < kLeastCompilerBytes) {
    return absl::InvalidArgumentError("give at least 8 hex digits of the compiler's identity");
  }
  absl::StatusOr<RowIds> listed = keyed_results(*title, request.keys());
  if (!listed.ok()) return listed.status();

  const absl::StatusOr<std::unique_ptr<Site>> site = Site::open(store, Site::Purpose::kRemoval);
  if (!site.ok()) return site.status();
  Remover remover(store, **site);
  if (request.all() && request.releases()) remover.erase_roots(*title);
  remover.find_what_releases_keep();
  if (by_compiler) {
    const std::string compiler =
        request.has_compiler() ? request.compiler() : cache::compiler_identity().bytes();
    remover.prefetch(Table::kOrigins);
    remover.for_each(prefix_of(Table::kOrigins), [&](const Entry& row) {
      const auto origin = store.read_record<internal::Origin>(row.name);
      if (origin && origin->compiler().starts_with(compiler))
        listed->insert(id_of(cache::artifact_of(row.name)));
    });
  }
  const auto is_chosen = [&](const Entry& row) {
    const std::string_view name = row.name;
    if (!(by_compiler && request.all_titles()) && cache::title_of(name) != *title) return false;
    return request.all() || (cache::table_of(name) == Table::kArtifacts &&
                             listed->contains(id_of(name)) != request.other_compilers());
  };
  // What is purged must leave the disk, however little of a file it is.
  return remover.remove(is_chosen, 0);
}

}  // namespace kiln::server
