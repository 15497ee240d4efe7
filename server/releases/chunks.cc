#include "server/releases/chunks.h"

#include <algorithm>
#include <utility>

namespace kiln::server {
namespace {

constexpr size_t kWriteBytes = size_t{8} << 20;
// Part of the store's format.
constexpr uint32_t kRowsInChunk = 4096;

}  // namespace

cache::Digest BlobWriter::add(std::string_view content) {
  const cache::Digest digest = cache::Digest::of(content);
  if (store_.hold_blob(digest.view())) return digest;
  update_.add_blob(digest, content);
  count(content.size());
  return digest;
}

void BlobWriter::add_record(cache::Table table, const cache::Title& title,
                            const cache::Digest& name,
                            const google::protobuf::MessageLite& record) {
  update_.add_record(table, title, name.view(), record);
  count(record.ByteSizeLong());
}

void BlobWriter::count(size_t bytes) {
  bytes_ += bytes + sizeof(cache::Row);
  if (bytes_ >= kWriteBytes) flush().IgnoreError();
}

internal::Chunks BlobWriter::add_rows(std::span<const cache::Row> rows) {
  internal::Chunks chunks;
  while (!rows.empty()) {
    const size_t count = std::min<size_t>(rows.size(), kRowsInChunk);
    add_chunk(chunks, cache::bytes_of(rows.first(count)));
    rows = rows.subspan(count);
  }
  return chunks;
}

absl::Status BlobWriter::flush() {
  const cache::Update update = std::exchange(update_, {});
  bytes_ = 0;
  if (status_.ok() && !update.empty()) status_ = store_.publish({&update, 1});
  return status_;
}

absl::Status damaged_release() {
  return absl::DataLossError("the release is damaged in the store; run `kiln fsck`");
}

absl::Status for_each_blob(const cache::Store& store, std::span<const cache::Row> rows,
                           absl::FunctionRef<absl::Status(const cache::Row&)> visit) {
  constexpr size_t kBlobsAhead = 256;
  while (!rows.empty()) {
    const std::span<const cache::Row> some = rows.first(std::min(rows.size(), kBlobsAhead));
    rows = rows.subspan(some.size());
    std::vector<std::string> names;
    names.reserve(some.size());
    for (const cache::Row& row : some) names.push_back(cache::blob_name(row.blob.view()));
    store.prefetch(names);
    for (const cache::Row& row : some) {
      if (absl::Status status = visit(row); !status.ok()) return status;
    }
  }
  return absl::OkStatus();
}

void erase_builds(internal::ReleaseRecord& release,
                  absl::FunctionRef<bool(const internal::BuildRecord&)> is_chosen) {
  auto& builds = *release.mutable_builds();
  builds.erase(std::remove_if(builds.begin(), builds.end(), is_chosen), builds.end());
}

absl::StatusOr<cache::Row> RowReader::at(uint32_t position) {
  if (const uint32_t chunk = position / kRowsInChunk; chunk_ != chunk) {
    if (std::cmp_greater_equal(chunk, build_.index().blobs_size())) return damaged_release();
    const cache::Found<std::string> bytes = store_.read_blob(build_.index().blobs(chunk));
    if (!bytes) return bytes.failure(damaged_release());
    chunk_ = chunk;
    rows_.clear();
    cache::append_rows(rows_, *bytes);
  }
  if (position % kRowsInChunk >= rows_.size()) return damaged_release();
  return rows_[position % kRowsInChunk];
}

absl::StatusOr<cache::Rows> RowReader::all() {
  cache::Rows rows;
  rows.reserve(size());
  for (uint32_t position = 0; position < size(); ++position) {
    const absl::StatusOr<cache::Row> row = at(position);
    if (!row.ok()) return row.status();
    rows.push_back(*row);
  }
  return rows;
}

}  // namespace kiln::server
