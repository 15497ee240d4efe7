// Mesa's read-only Fossilize database, and the environment in which a game reads it.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <kiln/v1/driver_profile.pb.h>

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "mesa/entry.h"

namespace kiln::mesa {

// Mesa passes over any more.
inline constexpr size_t kMaxDatabases = 8;

// A pair of files, which cannot be replaced as one. So give new content a new name.
struct Database {
  // Becomes MESA_SHADER_CACHE_DIR.
  std::filesystem::path cache_dir;
  // The profile's `identity.cache_folder`.
  std::string cache_folder;
  // Letters, digits and hyphens.
  std::string name;

  std::filesystem::path folder() const;
  std::filesystem::path data_file() const;
  // It appears last, so the database is whole if this exists.
  std::filesystem::path index_file() const;
};

using ReadEntry = absl::FunctionRef<absl::StatusOr<std::string>(const CacheKey&)>;

// Holds one entry in memory at a time. `keys` are distinct, and include kEnvelopeKey unless there
// are none. Refuses entries that another driver wrote. Durable once it returns.
absl::Status write_database(const Database& database, std::span<const CacheKey> keys,
                            ReadEntry read);

// The variables under which each of `profiles` reads the databases called `names`, and still
// caches what they lack.
std::map<std::string, std::string> game_environment(const std::filesystem::path& cache_dir,
                                                    std::span<const std::string> names,
                                                    std::span<const v1::DriverProfile> profiles);

}  // namespace kiln::mesa
