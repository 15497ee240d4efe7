#pragma once

#include <cstdint>
#include <filesystem>

namespace kiln::test {

// Whether Mesa has compiled anything, as it then saves that in a cache of its own. Its version and
// settings decide whether that is one file, a database, or a file for each entry.
inline bool has_missed(const std::filesystem::path& cache_dir) {
  constexpr uint64_t kHeaderBytes = 32;
  std::error_code error;
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache_dir, error)) {
    const std::filesystem::path& path = file.path();
    const bool is_mesas = path.filename() == "foz_cache.foz" || path.extension() == ".db" ||
                          path.parent_path().filename().native().size() == 2;
    if (is_mesas && file.is_regular_file() && file.file_size() > kHeaderBytes) return true;
  }
  return false;
}

}  // namespace kiln::test
