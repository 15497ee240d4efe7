// Named values on disk, with RocksDB out of sight.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cache/store/gate.h"

namespace rocksdb {
class DB;
class Snapshot;
class WriteBatch;
struct WriteOptions;
}  // namespace rocksdb

namespace kiln::cache {

class Draft;
class Watermark;

// The store keeps it in the database's folder.
constexpr const char* kUsesFile = "uses";

// For any number of threads, but only one may erase, shrink, rebuild or hold a snapshot.
class Database {
 public:
  struct Row {
    std::string name;
    std::string value;
  };

  // What is known of a row without reading its value.
  struct Entry {
    std::string_view name;
    // About what it takes of the disk.
    uint64_t bytes;
    // The number of the file that holds a large value.
    std::optional<uint64_t> blob_file;
    // In seconds since 1970, for a row in a bucket.
    int64_t written = 0;
  };
  using Visit = absl::FunctionRef<absl::Status(const Entry&)>;

  using Snapshot = std::shared_ptr<const rocksdb::Snapshot>;

  // Also one that is damaged, with all that can still be read.
  static absl::StatusOr<std::unique_ptr<Database>> open(const std::filesystem::path& folder);
  ~Database();

  const std::filesystem::path& folder() const { return folder_; }

  // NotFound, or DataLoss for a value that cannot be read.
  absl::StatusOr<std::string> get(std::string_view name, const Snapshot& as_of = {}) const;
  // In order of name, until `visit` fails. DataLoss if a damaged file hides some rows.
  absl::Status list(std::string_view prefix, Visit visit) const;
  Snapshot snapshot() const;

  // Rises with every write.
  uint64_t sequence() const;

  // All or nothing, and durable on return.
  absl::Status put(std::span<const Row* const> rows);
  // For copies, which a power cut may take.
  absl::Status put_lightly(std::span<const Row* const> rows);
  absl::Status erase_durably(const std::string& name);
  // Durable with the next `put` or `flush`, and never before an earlier erasure.
  absl::Status erase(std::span<const std::string> names);
  absl::Status flush();

  uint64_t disk_bytes() const;
  // Fails if writing the rows would leave the disk too little for erasing and shrinking. Once it
  // is full, RocksDB refuses erasures too, so a store that had filled it could never be collected.
  absl::Status check_room_for(std::span<const Row* const> rows) const;
  // Gives the room of erased rows back. Files with little of it are copied only to reach the goal.
  absl::Status shrink(uint64_t goal_bytes);

  // For people: each time that opening it met damage, which may have cost writes without a trace.
  std::vector<std::string> losses() const;
  void forget_losses() const;
  // The names of the files of rows whose checksums fail. One of those stops all compaction.
  std::vector<std::string> find_damaged_files() const;
  // Replaces the database with a copy of all that can be read. Writers wait meanwhile.
  absl::Status rebuild();

  // For the end of the process: makes all long work fail soon.
  void interrupt();
  bool is_interrupted() const { return is_interrupted_; }

 private:
  explicit Database(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // DataLoss if it needs salvage.
  absl::Status start();
  absl::Status salvage() const;
  void note_loss(const std::string& cause) const;
  absl::Status write(absl::StatusOr<rocksdb::WriteBatch> batch,
                     const rocksdb::WriteOptions& options);
  absl::Status compact();
  absl::Status copy_out_of(std::span<const uint64_t> blob_files);
  absl::Status copy_readable_rows(Draft& draft) const;

  const std::filesystem::path folder_;
  // Shared by all writers but one that must see no change.
  Gate writing_;
  // Shared by all who use `rocks_`, to keep it from being replaced.
  mutable Gate using_;
  std::shared_ptr<rocksdb::DB> rocks_;
  std::shared_ptr<Watermark> watermark_;
  std::atomic<bool> is_interrupted_ = false;
};

}  // namespace kiln::cache
