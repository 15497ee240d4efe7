// The store of modules and results, on RocksDB. docs/formats.md gives its format.
//
// Every value is checked when it is read, and one that is damaged counts as absent. Any number of
// threads may use a store at once; one process at a time may have it open. What a caller finds or
// writes under a lease (use_log.h) is not collected until that ends.
//
// In a cluster, the rows are shared (shared.h) and the database holds copies of all but the roots.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/internal/module.pb.h>
#include <kiln/internal/origin.pb.h>
#include <kiln/internal/release.pb.h>
#include <kiln/internal/verdict.pb.h>
#include <kiln/v1/service.pb.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/digest.h"
#include "cache/store/database.h"
#include "cache/store/doubts.h"
#include "cache/store/found.h"
#include "cache/store/hot_blobs.h"
#include "cache/store/shared.h"
#include "cache/store/use_log.h"
#include "cache/title.h"

namespace kiln::cache {

// Writes that become visible together. Making one does the hashing and compression, so that many
// threads can share that work and leave little to the one that publishes.
class Update {
 public:
  // `digest` is that of `content`, the raw file.
  void add_module(const Title& title, const Digest& digest, std::string_view content,
                  const internal::ModuleRecord& record);
  // Moves the content out of the artifact's blobs, and fills in their digests and sizes.
  void add_artifact(const Title& title, const Digest& key, v1::Artifact& artifact);
  // `module` is the digest of the normal form.
  void add_origin(const Title& title, const std::string& module, const internal::Origin& origin);
  void add_verdict(const Title& title, const Digest& key, const internal::Verdict& verdict);
  void add_blob(const Digest& digest, std::string_view content);
  // For any table but the blobs'.
  void add_record(Table table, const Title& title, std::string_view name,
                  const google::protobuf::MessageLite& record);
  // One that has its seal, from a backup or another node.
  void add_sealed(Database::Row row) { rows_.push_back(std::move(row)); }

  bool empty() const { return rows_.empty(); }

 private:
  friend class Store;

  void add_row(std::string name, std::string_view payload);

  std::vector<Database::Row> rows_;
};

class Store {
 public:
  struct Usage {
    uint64_t modules = 0;
    uint64_t artifacts = 0;
    // For all titles.
    uint64_t disk_bytes = 0;
  };

  // Makes the store if it is not there. Refuses one of another format.
  static absl::StatusOr<std::unique_ptr<Store>> open(const std::filesystem::path& folder);
  ~Store();

  // Makes it a cache of `shared`, which must outlive its use. Call it before any other.
  void share(SharedRows& shared) { shared_ = &shared; }
  // Null on one machine.
  SharedRows* shared() const { return shared_; }

  // Durable on return. On one machine, also all or nothing.
  absl::Status publish(std::span<const Update> updates);
  // For rows that are shared already.
  absl::Status keep_copies(const Update& update) const;
  absl::Status erase_root(Table table, const Title& title, std::string_view name);

  // By the digest of the raw file, which is also the name of the blob that holds it.
  Found<internal::ModuleRecord> find_module(const Title& title, const Digest& digest) const;
  // Only if all its blobs are intact. They come without content.
  Found<v1::Artifact> find_artifact(const Title& title, const Digest& key) const;
  // The same for a caller that goes on to read the blobs that it needs, and so finds any damage.
  Found<v1::Artifact> find_artifact_unchecked(const Title& title, const Digest& key) const;
  // As find_artifact, but in a cluster it trusts no copy: another node may just have purged it.
  Found<v1::Artifact> find_artifact_afresh(const Title& title, const Digest& key) const;
  Found<internal::Verdict> find_verdict(const Title& title, const Digest& key) const;
  // Blobs belong to no title: pass only digests that a record of the title has vouched for.
  Found<std::string> read_blob(std::string_view sha256) const;
  // The same, from memory if it was served lately. So it says nothing of what the disk holds.
  Found<std::string> serve_blob(const std::string& sha256) const;
  // As one zstd frame.
  Found<std::string> read_frame(std::string_view sha256) const;
  Found<std::string> serve_frame(const std::string& sha256) const;
  // Whether this node has it intact. If so, it is kept as if the caller had written it.
  bool hold_blob(std::string_view sha256) const;
  // Copies those of the rows that this node lacks, many at a time, for a caller about to read them.
  void prefetch(std::span<const std::string> names) const;

  template <typename Record>
  Found<Record> find_record(Table table, const Title& title, std::string_view name) const {
    return parse<Record>(use_row(row_name(table, title, name)));
  }
  // Those whose names start with `prefix`, in order of name. It does not count as a use.
  template <typename Record>
  absl::StatusOr<std::vector<Record>> list_records(Table table, const Title& title,
                                                   std::string_view prefix = {}) const {
    std::vector<Record> records;
    absl::Status status = read_rows(row_name(table, title, prefix), [&](std::string payload) {
      if (auto record = parse<Record>(std::move(payload))) records.push_back(*std::move(record));
    });
    if (!status.ok()) return status;
    return records;
  }
  // Those that have a row in the table, in order.
  absl::StatusOr<std::vector<Title>> list_titles(Table table) const;

  // In a cluster, of this node's copies.
  Usage usage(const Title& title) const;

  // For upkeep, which works on rows. These do not count as uses.
  Database& database() const { return *database_; }
  UseLog& uses() const { return uses_; }
  // Of the shared rows, in a cluster.
  absl::Status list_rows(std::string_view prefix, Database::Visit visit) const;
  Found<std::string> read_row(std::string_view name) const;
  template <typename Record>
  Found<Record> read_record(std::string_view name) const {
    return parse<Record>(read_row(name));
  }
  // Whether a lookup will find it on this node, unless it is damaged.
  bool has_copy(std::string_view name) const;
  // With its seal, if this node has it intact.
  std::optional<Database::Row> own_copy(std::string name) const;
  Doubts& doubts() const { return doubts_; }
  // How many reads have met an outage. While it stays the same, what was not found is absent.
  uint64_t outages() const { return outages_; }

 private:
  friend class Eraser;

  explicit Store(std::unique_ptr<Database> database);

  template <typename Record>
  static Found<Record> parse(const Found<std::string>& payload) {
    Record record;
    if (!payload || !record.ParseFromString(*payload)) return payload.outage();
    return record;
  }

  enum class Writing : uint8_t { kAsUse, kAsCopy };

  absl::Status check_format();
  absl::Status write_own(std::span<const Database::Row* const> rows, Writing writing) const;
  Found<std::string> read_own(std::string_view name) const;
  std::vector<Found<std::string>> read_shared(std::span<const std::string> names) const;
  Found<std::string> use_row(const std::string& name) const;
  absl::Status read_rows(const std::string& prefix,
                         absl::FunctionRef<void(std::string)> take) const;
  uint64_t count_rows(const std::string& prefix) const;

  SharedRows* shared_ = nullptr;
  mutable std::atomic<uint64_t> outages_ = 0;
  const std::unique_ptr<Database> database_;
  mutable UseLog uses_;
  mutable HotBlobs hot_;
  mutable Doubts doubts_;
  // Shared while a row is found or written and its use is noted, so that no erasure comes between.
  mutable Gate erasing_;
  bool has_eraser_ = false;
  std::mutex erasers_turn_;
};

}  // namespace kiln::cache
