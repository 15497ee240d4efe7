#include "mesa/database.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "cache/file.h"
#include "mesa/drivers.h"
#include "mesa/probe/library.h"
#include "vulkan/foz_format.h"

namespace kiln::mesa {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWriteBytes = size_t{1} << 20;

// Writes the data file, and returns the index's content.
absl::StatusOr<std::string> write_entries(const cache::Descriptor& file, const Database& database,
                                          std::span<const CacheKey> keys, ReadEntry read) {
  std::string index(vulkan::kFozHeader);
  std::string pending(vulkan::kFozHeader);
  uint64_t written = 0;
  Envelope envelope;
  if (!keys.empty()) {
    const absl::StatusOr<std::string> bytes = read(kEnvelopeKey);
    absl::StatusOr<Envelope> parsed = bytes.ok() ? Envelope::parse(*bytes) : bytes.status();
    if (!parsed.ok()) return parsed.status();
    if (parsed->cache_folder() != database.cache_folder)
      return absl::FailedPreconditionError("the cache entries are another driver's");
    envelope = *std::move(parsed);
  }
  for (const CacheKey& key : keys) {
    if (key == kEnvelopeKey) continue;
    const absl::StatusOr<std::string> content = read(key);
    if (!content.ok()) return content.status();
    const std::string name = to_hex({key.data(), key.size()});
    const std::string stored = envelope.wrap(*content);
    // The index points past the entry's name.
    const uint64_t offset = written + pending.size() + name.size();
    index += vulkan::foz_entry(name, {reinterpret_cast<const char*>(&offset), sizeof offset}, 0);
    pending += vulkan::foz_entry(name, stored, mesa_checksum(stored));
    if (pending.size() < kWriteBytes) continue;
    if (absl::Status status = file.write_at(written, pending); !status.ok()) return status;
    written += std::exchange(pending, {}).size();
  }
  if (absl::Status status = file.write_at(written, pending); !status.ok()) return status;
  return index;
}

// Mesa 22.3 reads such databases only as part of the single-file cache, which never evicts. That
// works in every release, so it is the safe choice for those near it.
bool can_combine_caches(const v1::DriverProfile& profile) {
  return profile.identity().version_number() >= VK_MAKE_API_VERSION(0, 24, 0, 0);
}

}  // namespace

fs::path Database::folder() const { return cache_dir / "mesa_shader_cache_sf" / cache_folder; }
fs::path Database::data_file() const { return folder() / (name + ".foz"); }
fs::path Database::index_file() const { return folder() / (name + "_idx.foz"); }

absl::Status write_database(const Database& database, std::span<const CacheKey> keys,
                            ReadEntry read) {
  std::error_code error;
  fs::create_directories(database.folder(), error);
  const fs::path draft = database.folder() / (database.name + ".draft");
  const auto file = cache::Descriptor::open(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file.ok()) return cache::about(draft, file.status());
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };

  const absl::StatusOr<std::string> index = write_entries(*file, database, keys, read);
  absl::Status status = index.status();
  if (status.ok()) {
    // An old index with the new data would make permanent misses.
    unlink(database.index_file().c_str());
    status = cache::rename_durably(*file, draft, database.data_file());
  }
  if (status.ok())
    status =
        cache::replace_file(database.index_file(), *index, {.is_durable = true, .draft = draft});
  return cache::about(database.data_file(), status);
}

std::map<std::string, std::string> game_environment(const fs::path& cache_dir,
                                                    std::span<const std::string> names,
                                                    std::span<const v1::DriverProfile> profiles) {
  const bool combines = std::ranges::all_of(profiles, can_combine_caches);
  return {{"MESA_SHADER_CACHE_DIR", cache_dir},
          {"MESA_SHADER_CACHE_DISABLE", "false"},
          {"MESA_DISK_CACHE_READ_ONLY_FOZ_DBS", absl::StrJoin(names, ",")},
          {combines ? "MESA_DISK_CACHE_COMBINE_RW_WITH_RO_FOZ" : "MESA_DISK_CACHE_SINGLE_FILE",
           "true"}};
}

}  // namespace kiln::mesa
