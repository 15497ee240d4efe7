// What the files of Database share. Only they know RocksDB.

#pragma once

#include <absl/status/statusor.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/debug.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "cache/store/database.h"

namespace kiln::cache {

// A line for each time that opening the database may have cost acknowledged writes.
constexpr const char* kLossesFile = "losses";

rocksdb::Options database_options();
rocksdb::Status open_rocks(const rocksdb::Options& options, const std::filesystem::path& folder,
                           std::unique_ptr<rocksdb::DB>& rocks);
// The tables, blob files and logs.
std::vector<std::filesystem::path> list_data_files(const std::filesystem::path& folder);

inline bool is_damage(const rocksdb::Status& status) {
  return status.IsCorruption() || status.IsPathNotFound();
}
absl::Status to_status(const rocksdb::Status& status);
absl::Status failure_to_open(const rocksdb::Status& status);
inline absl::Status interrupted() { return absl::CancelledError("the daemon is stopping"); }

// What a row holds in place of a large value: db/blob/blob_index.h in RocksDB.
struct BlobIndex {
  static std::optional<BlobIndex> parse(std::string_view bytes);

  uint64_t file = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Walks the rows that have a prefix, some thousands at a time. Unlike an iterator, it reads no
// blob file, so it is quick and a damaged one does not stop it.
class Page {
 public:
  explicit Page(std::string_view prefix) : prefix_(prefix), from_(prefix) {}

  absl::Status read_next(rocksdb::DB& rocks);
  bool is_end() const { return is_end_; }
  // The newest version of each, as its table has it.
  const std::vector<rocksdb::KeyVersion>& rows() const { return rows_; }

 private:
  const std::string prefix_;
  std::string from_;
  std::vector<rocksdb::KeyVersion> rows_;
  bool is_end_ = false;
};

}  // namespace kiln::cache
