#include "cache/store/database.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "cache/store/rocks.h"
#include "cache/store/watermark.h"
#include "proto/outage.h"

namespace kiln::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRowsInPage = 4096;

// The types of RocksDB's entries, which are part of its file format.
constexpr int kValueEntry = 0x01;
constexpr int kBlobEntry = 0x11;
// What it adds to a row, and to a value in a blob file, which also repeats the name.
constexpr uint64_t kRowOverhead = 12;
constexpr uint64_t kBlobOverhead = 32;

Database::Entry entry_of(const rocksdb::KeyVersion& row) {
  const std::string& name = row.user_key;
  Database::Entry entry{.name = name, .bytes = name.size() + row.value.size() + kRowOverhead};
  if (const auto blob = row.type == kBlobEntry ? BlobIndex::parse(row.value) : std::nullopt) {
    entry.bytes += name.size() + blob->size + kBlobOverhead;
    entry.blob_file = blob->file;
  }
  return entry;
}

// Every version of some rows, newest first.
absl::Status read_versions(rocksdb::DB& rocks, const std::string& from, const std::string& end,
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

absl::StatusOr<rocksdb::WriteBatch> puts_of(std::span<const Database::Row* const> rows) {
  rocksdb::WriteBatch batch;
  for (const Database::Row* const row : rows) {
    if (rocksdb::Status put = batch.Put(row->name, row->value); !put.ok()) return to_status(put);
  }
  return batch;
}

absl::StatusOr<rocksdb::WriteBatch> erasures_of(std::span<const std::string> names) {
  rocksdb::WriteBatch batch;
  for (const std::string& name : names) {
    if (rocksdb::Status status = batch.Delete(name); !status.ok()) return to_status(status);
  }
  return batch;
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

absl::Status Page::read_next(rocksdb::DB& rocks) {
  absl::Status status = read_versions(rocks, from_, end_of(prefix_), rows_);
  is_end_ = rows_.empty();
  if (!is_end_) from_ = rows_.back().user_key + '\0';
  const auto older = std::ranges::unique(rows_, {}, &rocksdb::KeyVersion::user_key);
  rows_.erase(older.begin(), older.end());
  std::erase_if(rows_, [&](const rocksdb::KeyVersion& row) {
    return !row.user_key.starts_with(prefix_) ||
           (row.type != kValueEntry && row.type != kBlobEntry);
  });
  return status;
}

absl::Status to_status(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (!is_damage(status)) return protocol::outage(status.ToString());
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
  for (Page page(prefix); !is_interrupted_;) {
    std::shared_lock lock(using_);
    if (absl::Status status = page.read_next(*rocks_); !status.ok() || page.is_end()) return status;
    lock.unlock();
    for (const rocksdb::KeyVersion& row : page.rows()) {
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

absl::Status Database::put(std::span<const Row* const> rows) {
  return write(puts_of(rows), durably());
}

absl::Status Database::put_lightly(std::span<const Row* const> rows) {
  return write(puts_of(rows), {});
}

absl::Status Database::erase_durably(const std::string& name) {
  return write(erasures_of({&name, 1}), durably());
}

absl::Status Database::erase(std::span<const std::string> names) {
  return write(erasures_of(names), {});
}

absl::Status Database::write(absl::StatusOr<rocksdb::WriteBatch> batch,
                             const rocksdb::WriteOptions& options) {
  if (!batch.ok()) return batch.status();
  const std::shared_lock lock(writing_);
  // Afterwards, it might count a later write that is not durable yet.
  const uint64_t sequence = rocks_->GetLatestSequenceNumber() + batch->Count();
  absl::Status status = to_status(rocks_->Write(options, &*batch));
  if (status.ok() && options.sync) watermark_->raise_to(sequence);
  return status;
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
