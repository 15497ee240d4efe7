// Mends a database whose .sst files are damaged, by copying all that can be read into a new one.
// RocksDB's own repair would lose every blob file.

#include <absl/cleanup/cleanup.h>
#include <rocksdb/convenience.h>
#include <rocksdb/sst_file_reader.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <climits>

#include "cache/store/draft.h"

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
absl::Status Database::copy_readable_rows(Draft& draft) const {
  const auto copy_rows = [&](rocksdb::Iterator* rows) {
    const std::unique_ptr<rocksdb::Iterator> row(rows);
    for_each_readable(*row, [&] {
      if (is_interrupted_ || !draft.status().ok()) return;
      const std::string_view name = row->key().ToStringView();
      const absl::StatusOr<std::string> value = get(name);
      if (value.ok()) draft.put(name, *value);
      if (absl::IsDataLoss(value.status())) draft.put_stored(name, row->value().ToStringView());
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
  return is_interrupted_ ? interrupted() : draft.close();
}

absl::Status Database::rebuild() {
  const std::lock_guard no_writer(writing_);
  Draft draft(folder_);
  if (absl::Status copied = copy_readable_rows(draft); !copied.ok()) return copied;

  const std::lock_guard no_reader(using_);
  rocks_.reset();
  absl::Status status = draft.take_place();
  if (const absl::Status started = start(); !started.ok()) {
    // There is nothing left to serve from. Both copies stay, and a new daemon finds a whole one.
    spdlog::critical("cannot open the store again: {}", std::string(started.message()));
    std::_Exit(EXIT_FAILURE);
  }
  return status;
}

}  // namespace kiln::cache
