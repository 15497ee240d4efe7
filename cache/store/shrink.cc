// Gives the room of erased rows back to the disk, and keeps free the room that this takes.
//
// RocksDB removes a blob file once none of its values is live. Its own collector copies the oldest
// files, which here are those of releases and hold no garbage, and one damaged value makes it stop
// all writing. So this picks the files itself, and writes their live rows again.

#include <algorithm>

#include "cache/byte_count.h"
#include "cache/store/database.h"
#include "cache/store/rocks.h"
#include "proto/outage.h"

namespace kiln::cache {
namespace {

constexpr double kShareWorthCopying = 0.25;
constexpr size_t kWriteBytes = size_t{4} << 20;
// A blob file is what one flush wrote, and RocksDB flushes at this size.
constexpr uint64_t kBlobFileBytes = uint64_t{64} << 20;
// For manifests, and for the small writes that are never refused.
constexpr uint64_t kSpareBytes = uint64_t{4} << 20;

double garbage_share(const rocksdb::BlobMetaData& file) {
  return static_cast<double>(file.garbage_blob_bytes) / static_cast<double>(file.total_blob_bytes);
}

uint64_t live_bytes(const rocksdb::BlobMetaData& file) {
  return file.total_blob_bytes - file.garbage_blob_bytes;
}

// Nothing if the file system does not say.
std::optional<uint64_t> free_bytes(const std::filesystem::path& folder) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder, error);
  if (error || disk.capacity == 0) return std::nullopt;
  return disk.available;
}

// Collection writes erasures and then the tables again, and copies at least one blob file. What it
// writes lies in the log and in a new file before any old one goes.
uint64_t room_for_collection(rocksdb::DB& rocks, uint64_t added_bytes) {
  using Properties = rocksdb::DB::Properties;
  const auto size_of = [&](const std::string& property) {
    uint64_t bytes = 0;
    return rocks.GetIntProperty(property, &bytes) ? bytes : 0;
  };
  const uint64_t unflushed = size_of(Properties::kCurSizeAllMemTables) + added_bytes;
  const uint64_t blobs = size_of(Properties::kLiveBlobFileSize);
  const uint64_t tables = size_of(Properties::kLiveSstFilesSize);
  return kSpareBytes + 2 * (tables + unflushed + std::min(blobs, kBlobFileBytes));
}

}  // namespace

absl::Status Database::check_room_for(std::span<const Row* const> rows) const {
  uint64_t bytes = 0;
  for (const Row* const row : rows) bytes += row->name.size() + row->value.size();
  const std::optional<uint64_t> available = free_bytes(folder_);
  const std::shared_lock lock(using_);
  const uint64_t kept = room_for_collection(*rocks_, bytes);
  if (!available || *available >= bytes + kept) return absl::OkStatus();
  return protocol::outage("No space left beyond the " + to_text(ByteCount{kept}) +
                          " that collection needs; run `kiln gc` or add room");
}

absl::Status Database::compact() {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  // Otherwise erasures that were only moved to the last level would stay there.
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  absl::Status status = to_status(rocks_->CompactRange(options, nullptr, nullptr));
  // The files are removed in the background, and this waits for that.
  status.Update(to_status(rocks_->PauseBackgroundWork()));
  status.Update(to_status(rocks_->ContinueBackgroundWork()));
  return status;
}

absl::Status Database::copy_out_of(std::span<const uint64_t> blob_files) {
  std::vector<std::string> names;
  uint64_t bytes = 0;
  const auto copy = [&] {
    const std::lock_guard no_other_writer(writing_);
    rocksdb::WriteBatch batch;
    for (const std::string& name : std::exchange(names, {})) {
      // One that is damaged stays where it is, for fsck to name.
      if (const auto value = get(name); value.ok()) batch.Put(name, *value).PermitUncheckedError();
    }
    bytes = 0;
    return to_status(rocks_->Write({}, &batch));
  };
  absl::Status status = list("", [&](const Entry& row) {
    if (!row.blob_file || !std::ranges::binary_search(blob_files, *row.blob_file)) {
      return absl::OkStatus();
    }
    names.emplace_back(row.name);
    bytes += row.bytes;
    return bytes < kWriteBytes ? absl::OkStatus() : copy();
  });
  if (status.ok()) status = copy();
  return status.ok() ? compact() : status;
}

absl::Status Database::shrink(uint64_t goal_bytes) {
  if (absl::Status status = compact(); !status.ok()) return status;
  rocksdb::ColumnFamilyMetaData files;
  rocks_->GetColumnFamilyMetaData(&files);
  std::ranges::sort(files.blob_files, std::greater(), garbage_share);

  uint64_t size = disk_bytes();
  std::span<const rocksdb::BlobMetaData> left = files.blob_files;
  const auto is_next_worth_copying = [&] {
    return !left.empty() && left.front().garbage_blob_bytes != 0 &&
           (size > goal_bytes || garbage_share(left.front()) >= kShareWorthCopying);
  };
  while (is_next_worth_copying()) {
    // The old files go only after the copy, so a disk that is nearly full takes several rounds.
    const uint64_t room = free_bytes(folder_).value_or(UINT64_MAX) / 2;
    std::vector<uint64_t> chosen;
    for (uint64_t live = 0; is_next_worth_copying(); left = left.subspan(1)) {
      live += live_bytes(left.front());
      if (live > room && !chosen.empty()) break;
      chosen.push_back(left.front().blob_file_number);
      size -= std::min(size, left.front().garbage_blob_bytes);
    }
    std::ranges::sort(chosen);
    if (absl::Status status = copy_out_of(chosen); !status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace kiln::cache
