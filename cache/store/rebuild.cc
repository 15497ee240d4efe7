// Mends a database whose .sst files are damaged, by copying all that can be read into a new one.
// RocksDB's own repair would lose every blob file.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_reader.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <fstream>

#include "cache/file.h"
#include "cache/store/database.h"
#include "cache/store/rocks.h"
#include "cache/store/rows.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

// Oldest first. Nothing removes them while the result lives.
auto hold_table_files(rocksdb::DB& rocks) {
  rocks.DisableFileDeletions().PermitUncheckedError();
  std::vector<rocksdb::LiveFileMetaData> files;
  rocks.GetLiveFilesMetaData(&files);
  std::ranges::sort(files, {},
                    [](const auto& file) { return std::pair(-file.level, file.largest_seqno); });
  return std::pair(
      files, absl::MakeCleanup([&rocks] { rocks.EnableFileDeletions().PermitUncheckedError(); }));
}

// The nearest name after `name` that can be sought, trying ever longer strides.
std::optional<std::string> find_way_on(rocksdb::Iterator& row, std::string name) {
  for (name += '\0'; !name.empty(); name.pop_back()) {
    while (static_cast<uint8_t>(name.back()) != UCHAR_MAX) {
      ++name.back();
      row.Seek(name);
      if (row.status().ok()) return name;
    }
  }
  return std::nullopt;
}

// Steps over damaged blocks, so the rows may come out of order.
void for_each_readable(rocksdb::Iterator& row, absl::FunctionRef<void()> visit) {
  std::string last;
  for (row.SeekToFirst();; row.Seek(last)) {
    for (; row.Valid(); row.Next()) {
      last = row.key().ToString();
      visit();
    }
    const auto beyond = row.status().ok() ? std::nullopt : find_way_on(row, last);
    if (!beyond) return;
    for (row.SeekForPrev(*beyond); row.Valid() && row.key().compare(last) > 0; row.Prev()) visit();
    last = *beyond;
  }
}

// `stored` is what a table file has for the row: its value, or where that lies.
std::string follow(const fs::path& folder, std::string_view stored) {
  const auto blob = stored.size() < Digest::kSize ? BlobIndex::parse(stored) : std::nullopt;
  if (!blob) return std::string(stored);
  std::ifstream file(folder / absl::StrFormat("%06d.blob", blob->file), std::ios::binary);
  std::string value(blob->size, '\0');
  file.seekg(static_cast<std::streamoff>(blob->offset)).read(value.data(), std::ssize(value));
  return value;
}

}  // namespace

std::vector<std::string> Database::find_damaged_files() const {
  const auto [files, hold] = hold_table_files(*rocks_);
  std::vector<std::string> damaged;
  for (const rocksdb::LiveFileMetaData& file : files) {
    const fs::path path = folder_ / file.relative_filename;
    if (!is_interrupted_ && !rocksdb::VerifySstFileChecksum(database_options(), {}, path).ok()) {
      damaged.push_back(file.relative_filename);
    }
  }
  return damaged;
}

// File by file, as one damaged block hides all rows of its range from an iterator over the whole.
absl::Status Database::copy_readable_rows(rocksdb::DB& copy) const {
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  absl::Status status;
  const auto copy_rows = [&](rocksdb::Iterator* rows) {
    const std::unique_ptr<rocksdb::Iterator> row(rows);
    for_each_readable(*row, [&] {
      if (is_interrupted_) status.Update(interrupted());
      const std::string_view name = row->key().ToStringView();
      absl::StatusOr<std::string> value = status.ok() ? get(name) : absl::NotFoundError("");
      if (absl::IsDataLoss(value.status())) value = follow(folder_, row->value().ToStringView());
      if (value.ok()) status.Update(to_status(copy.Put(unlogged, name, *value)));
    });
  };

  // Before the files are listed, as a flush may move these rows into a new one.
  rocksdb::ReadOptions in_memory;
  in_memory.read_tier = rocksdb::kMemtableTier;
  std::unique_ptr<rocksdb::Iterator> newest(rocks_->NewIterator(in_memory));
  const auto [files, hold] = hold_table_files(*rocks_);
  for (const rocksdb::LiveFileMetaData& file : files) {
    rocksdb::SstFileReader reader(database_options());
    if (reader.Open(folder_ / file.relative_filename).ok()) copy_rows(reader.NewIterator({}));
  }
  copy_rows(newest.release());

  // It may be among the lost, and the copy would then be no Kiln store.
  status.Update(to_status(copy.Put(unlogged, kFormatRow, std::to_string(kStoreFormat))));
  return status.ok() ? to_status(copy.Flush({})) : status;
}

absl::Status Database::rebuild() {
  const std::lock_guard no_writer(writing_);
  const fs::path draft = draft_folder();
  std::error_code error;
  fs::remove_all(draft, error);
  // In the end, it holds the old database.
  const absl::Cleanup remove_draft = [&] { fs::remove_all(draft, error); };
  {
    const absl::StatusOr<std::shared_ptr<rocksdb::DB>> copy = open_rocks(draft);
    absl::Status copied = copy.ok() ? copy_readable_rows(**copy) : copy.status();
    if (!copied.ok()) return copied;
  }

  fs::copy_file(folder_ / kUsesFile, draft / kUsesFile, error);
  fs::permissions(draft, fs::status(folder_, error).permissions(), error);

  const std::lock_guard no_reader(using_);
  rocks_.reset();
  absl::Status status;
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, folder_.c_str(), RENAME_EXCHANGE) != 0) {
    status = absl::ErrnoToStatus(errno, "cannot replace the store");
  }
  if (const auto parent = Descriptor::open(folder_ / "..", O_RDONLY); parent.ok()) {
    fsync(parent->number());
  }
  auto rocks = open_rocks(folder_);
  if (!rocks.ok()) {
    // There is nothing left to serve from. Both copies stay, and a new daemon finds a whole one.
    spdlog::critical("cannot open the store again: {}", std::string(rocks.status().message()));
    std::_Exit(EXIT_FAILURE);
  }
  rocks_ = *std::move(rocks);
  return status;
}

}  // namespace kiln::cache
