// Watches Mesa use a cache that has a file for each key.

#pragma once

#include <filesystem>
#include <set>

namespace kiln::mesa {

struct Lookups {
  // Whether they were found or not.
  std::set<std::filesystem::path> files;
  bool has_miss = false;
};

// Has drivers that start from now on keep their cache in `folder`.
void watch_cache(const std::filesystem::path& folder);

// Those since the last call.
Lookups take_lookups();

// Whether Mesa has failed to write an entry since the last call, as on a full disk. It would say
// nothing. Precondition: its writers have finished.
bool take_lost_write();

// Returns once Mesa has written all that it has queued.
void wait_for_writers();

}  // namespace kiln::mesa
