// A release's long lists lie in the store as chunks, so that no call holds a whole one.

#pragma once

#include <absl/functional/function_ref.h>
#include <kiln/internal/release.pb.h>

#include "cache/pack/index.h"
#include "cache/store.h"

namespace kiln::server {

// Writes the blobs of a release that is not yet visible, a few megabytes at a time.
class BlobWriter {
 public:
  // A list's writer closes a chunk once it has this many bytes.
  static constexpr size_t kChunkBytes = size_t{512} << 10;

  explicit BlobWriter(cache::Store& store) : store_(store) {}

  cache::Digest add(std::string_view content);
  void add_chunk(internal::Chunks& list, std::string_view content) {
    list.add_blobs(add(content).bytes());
  }
  internal::Chunks add_rows(std::span<const cache::Row> rows);
  // It becomes visible no earlier than the blobs that were added before it.
  void add_record(cache::Table table, const cache::Title& title, const cache::Digest& name,
                  const google::protobuf::MessageLite& record);
  // Also reports an earlier failure.
  absl::Status flush();

 private:
  void count(size_t bytes);

  cache::Store& store_;
  cache::Update update_;
  size_t bytes_ = 0;
  absl::Status status_;
};

absl::Status damaged_release();

template <typename List>
absl::Status read_chunk(const cache::Store& store, const std::string& digest, List& list) {
  const cache::Found<std::string> bytes = store.read_blob(digest);
  return bytes && list.ParseFromString(*bytes) ? absl::OkStatus()
                                               : bytes.failure(damaged_release());
}

// Cuts a list of messages into chunks, each a `List`.
template <typename List>
class ListWriter {
 public:
  ListWriter(BlobWriter& blobs, internal::Chunks& chunks) : blobs_(blobs), chunks_(chunks) {}

  // Opens the last chunk again, so that a list that grows by little steps stays in few chunks.
  absl::Status resume(const cache::Store& store) {
    if (chunks_.blobs().empty()) return absl::OkStatus();
    absl::Status status = read_chunk(store, *chunks_.blobs().rbegin(), list_);
    if (!status.ok()) return status;
    chunks_.mutable_blobs()->RemoveLast();
    added(list_);
    return absl::OkStatus();
  }

  List& open_chunk() { return list_; }
  void added(const google::protobuf::MessageLite& item) { added(item.ByteSizeLong()); }
  void added(size_t bytes) {
    bytes_ += bytes + 1;
    if (bytes_ >= BlobWriter::kChunkBytes) close();
  }
  void close() {
    if (bytes_ != 0) blobs_.add_chunk(chunks_, list_.SerializeAsString());
    list_.Clear();
    bytes_ = 0;
  }

 private:
  BlobWriter& blobs_;
  internal::Chunks& chunks_;
  List list_;
  size_t bytes_ = 0;
};

// Stops at the first failure.
template <typename List>
absl::Status for_each_chunk(const cache::Store& store, const internal::Chunks& chunks,
                            absl::FunctionRef<absl::Status(const List&)> visit) {
  for (const std::string& digest : chunks.blobs()) {
    google::protobuf::Arena arena;
    List& list = *google::protobuf::Arena::CreateMessage<List>(&arena);
    absl::Status status = read_chunk(store, digest, list);
    if (status.ok()) status = visit(list);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

// The same for rows whose blobs `visit` will read, which a cluster then fetches many at a time.
absl::Status for_each_blob(const cache::Store& store, std::span<const cache::Row> rows,
                           absl::FunctionRef<absl::Status(const cache::Row&)> visit);

inline bool is_for_mesa(const internal::BuildRecord& build) {
  return build.summary().edition().target().has_mesa();
}

void erase_builds(internal::ReleaseRecord& release,
                  absl::FunctionRef<bool(const internal::BuildRecord&)> is_chosen);

// Reads an index at rising positions.
class RowReader {
 public:
  RowReader(const cache::Store& store, const internal::BuildRecord& build)
      : store_(store), build_(build) {}

  uint32_t size() const { return build_.summary().edition().rows(); }
  // Precondition: the position is below size().
  absl::StatusOr<cache::Row> at(uint32_t position);
  absl::StatusOr<cache::Rows> all();

 private:
  const cache::Store& store_;
  const internal::BuildRecord& build_;
  std::optional<uint32_t> chunk_;
  cache::Rows rows_;
};

}  // namespace kiln::server
