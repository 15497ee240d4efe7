#include "server/explain/release_map.h"

#include <algorithm>
#include <map>
#include <set>

namespace kiln::server {

ReleaseMap::Prefix ReleaseMap::prefix_of(const std::string& digest) {
  Prefix prefix{};
  digest.copy(reinterpret_cast<char*>(&prefix), sizeof prefix);
  return prefix;
}

absl::StatusOr<ReleaseMap> ReleaseMap::make(const cache::Store& store, const cache::Title& title,
                                            const internal::ReleaseRecord& release) {
  ReleaseMap map;
  map.release_ = release;
  for (int build = 0; build < release.builds_size(); ++build) {
    int chunk = 0;
    const auto add_chunk = [&](const v1::Costs& costs) {
      std::set<std::string> files;
      for (const v1::Cost& cost : costs.costs()) files.insert(cost.shader().module_sha256());
      for (const std::string& file : files) {
        const auto digest = cache::Digest::from_bytes(file, "module");
        const auto record = digest.ok() ? store.find_module(title, *digest) : std::nullopt;
        // The map is kept, so it must not lack what could not be read just now.
        if (!record.outage().ok()) return record.outage();
        if (!record) continue;
        map.places_.push_back({prefix_of(record->normal_sha256()), build, chunk, prefix_of(file)});
      }
      ++chunk;
      return absl::OkStatus();
    };
    absl::Status status =
        for_each_chunk<v1::Costs>(store, release.builds(build).costs(), add_chunk);
    if (!status.ok()) return status;
  }
  std::ranges::sort(map.places_);
  return map;
}

absl::Status ReleaseMap::for_each_cost(const cache::Store& store, const std::string& normal_sha256,
                                       Visit visit) const {
  std::set<Prefix> files;
  std::map<int, std::set<int>> chunks_by_build;
  for (const Place& place :
       std::ranges::equal_range(places_, prefix_of(normal_sha256), {}, &Place::normal_form)) {
    files.insert(place.file);
    chunks_by_build[place.build].insert(place.chunk);
  }
  absl::Status status;
  for (const auto& [index, chunks] : chunks_by_build) {
    const internal::BuildRecord& build = release_.builds(index);
    internal::Chunks wanted;
    for (const int chunk : chunks) wanted.add_blobs(build.costs().blobs(chunk));
    status.Update(for_each_chunk<v1::Costs>(store, wanted, [&](const v1::Costs& costs) {
      for (const v1::Cost& cost : costs.costs()) {
        if (files.contains(prefix_of(cost.shader().module_sha256())))
          visit(cost, build.summary().edition().target());
      }
      return absl::OkStatus();
    }));
  }
  return status;
}

absl::StatusOr<std::shared_ptr<const ReleaseMap>> LastReleaseMap::of(
    const cache::Store& store, const cache::Title& title, const internal::ReleaseRecord& release) {
  const cache::Digest subject =
      cache::FieldHasher().add(title.name()).add(release.SerializeAsString()).finish();
  const std::lock_guard lock(mutex_);
  if (map_ && subject == subject_) return map_;
  absl::StatusOr<ReleaseMap> made = ReleaseMap::make(store, title, release);
  if (!made.ok()) return made.status();
  subject_ = subject;
  map_ = std::make_shared<const ReleaseMap>(*std::move(made));
  return map_;
}

}  // namespace kiln::server
