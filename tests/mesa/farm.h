// A farm with no daemon: hosts that replay pipelines, and the database that a sync would write.

#pragma once

#include <gtest/gtest.h>

#include <map>

#include "mesa/database.h"
#include "mesa/host.h"
#include "tests/mesa/peers.h"
#include "tests/support/mesa_cache.h"

namespace kiln::test {

using Entries = std::map<mesa::CacheKey, std::string>;

inline bool always_wanted() { return true; }

inline mesa::Host host_for(const v1::DriverProfile& profile, const std::filesystem::path& trees,
                           const mesa::HostOptions& options = {}) {
  return {profile, mesa::Shelf({trees}, mesa_programs()).find(profile).value(), options};
}

// The pipelines that the driver does not support add nothing. Any other failure fails the test.
inline Entries build_entries(mesa::Host& host, std::span<const internal::ReplayRequest> requests) {
  Entries entries;
  for (const internal::ReplayRequest& request : requests) {
    mesa::Replayed replayed = host.replay(request, always_wanted).value();
    if (replayed.outcome == internal::ReplayReply::OUTCOME_UNSUPPORTED) continue;
    EXPECT_EQ(replayed.outcome, internal::ReplayReply::OUTCOME_BUILT) << replayed.message;
    for (mesa::Entry& entry : replayed.entries)
      entries.emplace(entry.key, std::move(entry.content));
  }
  return entries;
}

inline std::vector<mesa::CacheKey> keys_of(const Entries& entries) {
  std::vector<mesa::CacheKey> keys;
  keys.reserve(entries.size());
  for (const auto& [key, content] : entries) keys.push_back(key);
  return keys;
}

// A device's cache, with nothing in it but `entries`.
class SyncedCache {
 public:
  SyncedCache(const v1::DriverProfile& profile, const Entries& entries)
      : database_{folder_.path(), profile.identity().cache_folder(), "synced"},
        environment_(mesa::game_environment(folder_.path(), {&database_.name, 1}, {&profile, 1})) {
    const auto read = [&](const mesa::CacheKey& key) { return entries.at(key); };
    EXPECT_EQ(mesa::write_database(database_, keys_of(entries), read), absl::OkStatus());
  }

  const Environment& environment() const { return environment_; }
  bool has_grown() const { return has_missed(folder_.path()); }

 private:
  TempDir folder_;
  mesa::Database database_;
  Environment environment_;
};

}  // namespace kiln::test
