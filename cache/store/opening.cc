// Opens a database whatever state its files are in, and notes what that may have cost.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "cache/store/draft.h"
#include "cache/store/watermark.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockCacheBytes = size_t{128} << 20;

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

// Keeps the watermark up with the manifest, and lets writing go on past a damaged table.
class Overseer : public rocksdb::EventListener {
 public:
  explicit Overseer(std::shared_ptr<Watermark> watermark) : watermark_(std::move(watermark)) {}

  void OnFlushCompleted(rocksdb::DB*, const rocksdb::FlushJobInfo&) override {
    watermark_->note_manifest();
  }

  void OnCompactionCompleted(rocksdb::DB* rocks, const rocksdb::CompactionJobInfo& job) override {
    if (job.status.ok()) watermark_->note_manifest();
    if (!is_damage(job.status)) return;
    spdlog::error("{}", std::string(to_status(job.status).message()));
    // It would try again for ever, and make writers wait for that.
    rocks->SetOptions({{"disable_auto_compactions", "true"}}).PermitUncheckedError();
  }

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    if (reason == rocksdb::BackgroundErrorReason::kCompaction && is_damage(*error))
      *error = rocksdb::Status::OK();
  }

 private:
  const std::shared_ptr<Watermark> watermark_;
};

rocksdb::Status open_despite_damage(rocksdb::Options options, const fs::path& folder,
                                    std::unique_ptr<rocksdb::DB>& rocks) {
  // Each record of the log stands alone, so one that is damaged need not cost those after it.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  rocksdb::Status status = open_rocks(options, folder, rocks);
  if (!is_damage(status)) return status;
  // For a damaged table. RocksDB then also goes on appending to a log after a failed write.
  options.paranoid_checks = false;
  return open_rocks(options, folder, rocks);
}

}  // namespace

rocksdb::Options database_options() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  // Blobs go to files of their own, which compaction neither copies nor trips over if damaged.
  options.enable_blob_files = true;
  options.min_blob_size = 256;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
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

rocksdb::Status open_rocks(const rocksdb::Options& options, const fs::path& folder,
                           std::unique_ptr<rocksdb::DB>& rocks) {
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, folder, &opened);
  rocks.reset(opened);
  return status;
}

absl::Status failure_to_open(const rocksdb::Status& status) {
  const absl::Status failure = absl::UnavailableError(status.ToString());
  const bool is_locked = status.IsIOError() && status.ToString().find("LOCK") != std::string::npos;
  return is_locked ? about("another kilnd may be using it", failure) : failure;
}

absl::StatusOr<std::unique_ptr<Database>> Database::open(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return absl::UnavailableError(error.message());
  // A link may lead to another disk, where a rebuilt copy then belongs too.
  std::unique_ptr<Database> database(
      new Database(fs::is_symlink(folder, error) ? fs::canonical(folder, error) : folder));

  const bool is_sound = list_data_files(folder).empty() || Watermark(folder).is_manifest_whole();
  absl::Status status = is_sound ? database->start() : absl::DataLossError("");
  if (absl::IsDataLoss(status)) {
    status = database->salvage();
    if (status.ok()) status = database->start();
  }
  if (!status.ok()) return status;
  fs::remove_all(Draft::beside(database->folder_), error);
  return database;
}

absl::Status Database::start() {
  watermark_ = std::make_shared<Watermark>(folder_);
  rocksdb::Options options = database_options();
  options.listeners.push_back(std::make_shared<Overseer>(watermark_));
  std::unique_ptr<rocksdb::DB> rocks;
  const rocksdb::Status strictly = open_rocks(options, folder_, rocks);
  const rocksdb::Status status =
      is_damage(strictly) ? open_despite_damage(options, folder_, rocks) : strictly;
  if (!status.ok()) return is_damage(status) ? to_status(status) : failure_to_open(status);

  rocks_ = std::move(rocks);
  if (!strictly.ok()) {
    note_loss("it was opened past damage: " + strictly.ToString());
  } else if (rocks_->GetLatestSequenceNumber() < watermark_->sequence()) {
    note_loss("its log was cut short or lost");
  }
  watermark_->start_at(rocks_->GetLatestSequenceNumber());
  return absl::OkStatus();
}

std::vector<std::string> Database::losses() const {
  return absl::StrSplit(read_file(folder_ / kLossesFile).value_or(""), '\n', absl::SkipEmpty());
}

void Database::note_loss(const std::string& cause) const {
  const std::string loss = "the store may lack changes, as " + cause;
  spdlog::error("{}; run `kiln fsck --repair`", loss);
  const std::string noted = read_file(folder_ / kLossesFile).value_or("");
  if (noted.find(loss) != std::string::npos) return;
  replace_file(folder_ / kLossesFile, absl::StrCat(noted, loss, "\n"), {.is_durable = true})
      .IgnoreError();
}

void Database::forget_losses() const {
  std::error_code error;
  fs::remove(folder_ / kLossesFile, error);
}

}  // namespace kiln::cache
