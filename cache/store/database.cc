#include "cache/store/database.h"

#include <google/protobuf/io/coded_stream.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/debug.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cstdio>

#include "cache/file.h"
#include "cache/store/rocks.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRowsInPage = 4096;
constexpr size_t kBlockCacheBytes = size_t{128} << 20;

// The types of RocksDB's entries, which are part of its file format.
constexpr int kValueEntry = 0x01;
constexpr int kBlobEntry = 0x11;
// What it adds to a row, and to a value in a blob file, which also repeats the name.
constexpr uint64_t kRowOverhead = 12;
constexpr uint64_t kBlobOverhead = 32;

// In place of RocksDB's own log file, whose writer aborts the process when the disk is full.
class ForwardingLogger : public rocksdb::Logger {
 public:
  ForwardingLogger() : Logger(rocksdb::WARN_LEVEL) {}

  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level == rocksdb::HEADER_LEVEL || level < rocksdb::WARN_LEVEL) return;
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    spdlog::warn("RocksDB: {}", line.data());
  }
  using Logger::Logv;
};

Database::Entry entry_of(const rocksdb::KeyVersion& row) {
  const std::string& name = row.user_key;
  Database::Entry entry{.name = name, .bytes = name.size() + row.value.size() + kRowOverhead};
  if (const auto blob = row.type == kBlobEntry ? BlobIndex::parse(row.value) : std::nullopt) {
    entry.bytes += name.size() + blob->size + kBlobOverhead;
    entry.blob_file = blob->file;
  }
  return entry;
}

// Every version of some rows, newest first. Unlike an iterator, it reads no blob file, so it is
// quick and a damaged one does not stop it.
absl::Status read_page(rocksdb::DB& rocks, const std::string& from, const std::string& end,
                       std::vector<rocksdb::KeyVersion>& page) {
  page.clear();
  const auto read = [&] {
    return rocksdb::GetAllKeyVersions(&rocks, from, end, kRowsInPage, &page);
  };
  if (const rocksdb::Status status = read(); !status.ok() || !page.empty())
    return to_status(status);
  // It takes damage for the end, and an iterator does not.
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> row(rocks.NewIterator(options));
  row->Seek(from);
  if (!row->Valid()) return to_status(row->status());
  const rocksdb::Status status = read();
  return to_status(status.ok() && page.empty() ? rocksdb::Status::Corruption() : status);
}

rocksdb::WriteOptions durably() {
  rocksdb::WriteOptions options;
  options.sync = true;
  return options;
}

// The first name that is after all with the prefix. No name starts with the highest byte.
std::string end_of(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (prefix.empty()) return "\xff";
  ++prefix.back();
  return prefix;
}

}  // namespace

rocksdb::Options database_options() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  // Blobs go to files of their own, which compaction neither copies nor trips over if damaged.
  options.enable_blob_files = true;
  options.min_blob_size = 256;
  // Each record of the log stands alone, so one that is damaged need not cost those after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  // Otherwise even an empty store takes 70 MB more of the disk than its files' sizes say.
  options.allow_fallocate = false;
  options.max_manifest_file_size = 256 << 10;
  options.max_open_files = 512;
  options.info_log = std::make_shared<ForwardingLogger>();

  rocksdb::BlockBasedTableOptions table;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Nearly every read is of one row, so a block has a hash table, and short runs to search.
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.block_restart_interval = 2;
  table.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

absl::StatusOr<std::shared_ptr<rocksdb::DB>> open_rocks(const fs::path& folder) {
  rocksdb::Options options = database_options();
  rocksdb::DB* rocks = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, folder, &rocks);
  if (status.IsCorruption()) {
    // Not the default, as RocksDB then also goes on appending to a log after a failed write.
    options.paranoid_checks = false;
    spdlog::warn("the store is damaged, and what cannot be read will be compiled again");
    status = rocksdb::DB::Open(options, folder, &rocks);
  }
  if (status.ok()) return std::shared_ptr<rocksdb::DB>(rocks);
  if (status.IsIOError() && status.ToString().find("LOCK") != std::string::npos) {
    return about("another kilnd may be using it", to_status(status));
  }
  return absl::UnavailableError(status.ToString());
}

absl::Status to_status(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (!status.IsCorruption()) return absl::UnavailableError(status.ToString());
  return absl::DataLossError("the store is damaged; run `kiln fsck --repair`: " +
                             status.ToString());
}

std::optional<BlobIndex> BlobIndex::parse(std::string_view bytes) {
  constexpr uint32_t kInBlobFile = 1;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  uint32_t kind = 0;
  BlobIndex index;
  const bool is_read = input.ReadVarint32(&kind) && input.ReadVarint64(&index.file) &&
                       input.ReadVarint64(&index.offset) && input.ReadVarint64(&index.size);
  return is_read && kind == kInBlobFile ? std::optional(index) : std::nullopt;
}

absl::StatusOr<std::unique_ptr<Database>> Database::open(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return absl::UnavailableError(error.message());
  // A link may lead to another disk, where a rebuilt copy then belongs too.
  std::unique_ptr<Database> database(
      new Database(fs::is_symlink(folder, error) ? fs::canonical(folder, error) : folder));
  auto rocks = open_rocks(folder);
  if (!rocks.ok()) return rocks.status();
  database->rocks_ = *std::move(rocks);
  fs::remove_all(database->draft_folder(), error);
  return database;
}

// Spares the next start a replay of the log. If it fails, the log still has everything.
Database::~Database() {
  if (rocks_) flush().IgnoreError();
}

absl::StatusOr<std::string> Database::get(std::string_view name, const Snapshot& as_of) const {
  rocksdb::ReadOptions options;
  options.snapshot = as_of.get();
  std::string value;
  const std::shared_lock lock(using_);
  const rocksdb::Status status = rocks_->Get(options, name, &value);
  if (status.ok()) return value;
  return status.IsNotFound() ? absl::NotFoundError("") : absl::DataLossError(status.ToString());
}

absl::Status Database::list(std::string_view prefix, Visit visit) const {
  const std::string end = end_of(std::string(prefix));
  std::vector<rocksdb::KeyVersion> page;
  for (std::string from(prefix); !is_interrupted_; from = page.back().user_key + '\0') {
    std::shared_lock lock(using_);
    if (absl::Status status = read_page(*rocks_, from, end, page); !status.ok()) return status;
    lock.unlock();
    if (page.empty()) return absl::OkStatus();

    std::string_view last;
    for (const rocksdb::KeyVersion& row : page) {
      if (!row.user_key.starts_with(prefix)) return absl::OkStatus();
      const bool is_newest = std::exchange(last, row.user_key) != row.user_key;
      if (!is_newest || (row.type != kValueEntry && row.type != kBlobEntry)) continue;
      if (absl::Status status = visit(entry_of(row)); !status.ok()) return status;
    }
  }
  return interrupted();
}

Database::Snapshot Database::snapshot() const {
  return {rocks_->GetSnapshot(),
          [this](const rocksdb::Snapshot* snapshot) { rocks_->ReleaseSnapshot(snapshot); }};
}

uint64_t Database::sequence() const {
  const std::shared_lock lock(using_);
  return rocks_->GetLatestSequenceNumber();
}

absl::Status Database::put(std::span<const Row* const> rows) { return write(rows, durably()); }

absl::Status Database::put_lightly(std::span<const Row* const> rows) { return write(rows, {}); }

absl::Status Database::write(std::span<const Row* const> rows,
                             const rocksdb::WriteOptions& options) {
  rocksdb::WriteBatch batch;
  for (const Row* const row : rows) {
    if (rocksdb::Status put = batch.Put(row->name, row->value); !put.ok()) return to_status(put);
  }
  const std::shared_lock lock(writing_);
  return to_status(rocks_->Write(options, &batch));
}

absl::Status Database::erase_durably(const std::string& name) {
  const std::shared_lock lock(writing_);
  return to_status(rocks_->Delete(durably(), name));
}

absl::Status Database::erase(std::span<const std::string> names) {
  rocksdb::WriteBatch batch;
  for (const std::string& name : names) {
    if (rocksdb::Status status = batch.Delete(name); !status.ok()) return to_status(status);
  }
  return to_status(rocks_->Write({}, &batch));
}

absl::Status Database::flush() { return to_status(rocks_->Flush({})); }

uint64_t Database::disk_bytes() const {
  uint64_t total = 0;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_, error)) {
    // Compaction may remove a file at any moment.
    const uint64_t size = file.file_size(error);
    if (!error) total += size;
  }
  return total;
}

void Database::interrupt() {
  is_interrupted_ = true;
  const std::shared_lock lock(using_);
  rocks_->DisableManualCompaction();
}

}  // namespace kiln::cache
