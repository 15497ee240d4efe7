#include "client/device/download.h"

#include <zstd.h>

#include <algorithm>

#include "cache/pack/pack_writer.h"

namespace kiln::device {
namespace {

using cache::PackFile;
using cache::Row;
using cache::Rows;

// A request for this many stays far below the limit on a message.
constexpr size_t kRowsInRequest = size_t{1} << 18;

absl::Status altered(const std::string& part) {
  return absl::PermissionDeniedError("the daemon sent " + part + " that the release does not have");
}

// Cuts a stream of zstd frames into blobs by the sizes that were signed, so none can grow past
// that.
class FrameReader {
 public:
  FrameReader(std::span<const Row> rows, std::span<const uint32_t> wanted, cache::PackDraft& draft)
      : rows_(rows), wanted_(wanted), draft_(draft) {}

  size_t blobs_left() const { return wanted_.size(); }

  absl::Status add(std::string_view bytes) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    while (true) {
      // After the last there is room for one byte, so that any more content shows.
      blob_.resize(wanted_.empty() ? 1 : rows_[wanted_.front()].size);
      ZSTD_outBuffer output{blob_.data(), blob_.size(), filled_};
      if (!blob_.empty() && ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)))
        return altered("content");
      filled_ = output.pos;
      if (filled_ == blob_.size()) {
        if (absl::Status status = take_blob(); !status.ok()) return status;
      } else if (input.pos == input.size) {
        return draft_.flush();
      }
    }
  }

 private:
  absl::Status take_blob() {
    if (wanted_.empty() || cache::Digest::of(blob_) != rows_[wanted_.front()].blob)
      return altered("content");
    if (absl::Status status = draft_.fill(wanted_.front(), blob_); !status.ok()) return status;
    wanted_ = wanted_.subspan(1);
    filled_ = 0;
    return absl::OkStatus();
  }

  const std::span<const Row> rows_;
  std::span<const uint32_t> wanted_;
  cache::PackDraft& draft_;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(),
                                                                      ZSTD_freeDCtx};
  std::string blob_;
  size_t filled_ = 0;
};

class Downloader {
 public:
  Downloader(client::Connection& connection, const Download& order, Transfer& transfer)
      : connection_(connection), order_(order), transfer_(transfer) {
    name_.set_title(order.edition.title());
    name_.set_release(order.edition.release());
    *name_.mutable_target() = order.edition.target();
    if (order.edition.target().has_mesa()) name_.set_root(order.edition.root());
  }

  absl::Status run() {
    if (absl::Status status = obtain_index(); !status.ok()) return status;
    auto draft = cache::PackDraft::begin(order_.draft, order_.envelope, order_.edition, rows_);
    if (!draft.ok()) return cache::about(order_.draft, draft.status());

    std::vector<uint32_t> holes = draft->holes();
    for (const PackFile& source : order_.sources) {
      if (absl::Status status = copy_blobs(source, *draft, holes); !status.ok()) return status;
    }
    for (std::span<const uint32_t> left = holes; !left.empty();) {
      const std::span<const uint32_t> some = left.first(std::min(left.size(), kRowsInRequest));
      if (absl::Status status = fetch_blobs(some, *draft); !status.ok()) return status;
      left = left.subspan(some.size());
    }
    return cache::about(order_.destination, draft->finish(order_.destination));
  }

 private:
  absl::Status obtain_index() {
    // A source serves as a base only if its rows are those that its root says.
    const PackFile* base = nullptr;
    const auto take_base = [&](const PackFile& source) {
      if (base != nullptr && source.edition().root() != order_.edition.root()) return;
      if (cache::Tree::over(source.rows()).root.view() == source.edition().root()) base = &source;
    };
    std::ranges::for_each(order_.sources, take_base);
    const absl::StatusOr<PackFile> draft = PackFile::map(order_.draft);
    if (draft.ok()) take_base(*draft);

    if (base == nullptr) return fetch_index({}, "");
    if (base->edition().root() != order_.edition.root()) {
      return fetch_index(base->rows(), base->edition().root());
    }
    rows_.assign(base->rows().begin(), base->rows().end());
    return absl::OkStatus();
  }

  absl::Status fetch_index(std::span<const Row> base, const std::string& root) {
    v1::GetIndexRequest request;
    *request.mutable_edition() = name_;
    request.set_base(root);
    if (name_.target().has_mesa()) request.set_base_rows(base.size());
    std::vector<bool> is_removed(base.size());
    bool from_base = false;
    absl::Status status = call<v1::IndexChanges>(request, [&](const v1::IndexChanges& changes) {
      from_base = changes.from_base();
      for (const uint32_t position : changes.removed()) {
        if (position >= base.size()) return altered("an index");
        is_removed[position] = true;
      }
      const bool fits =
          cache::append_rows(rows_, changes.added()) && rows_.size() <= order_.edition.rows();
      return fits ? absl::OkStatus() : altered("an index");
    });
    if (!status.ok() || !from_base) return status;

    for (size_t position = 0; position < base.size(); ++position) {
      if (!is_removed[position]) rows_.push_back(base[position]);
    }
    std::ranges::sort(rows_);
    return absl::OkStatus();
  }

  absl::Status copy_blobs(const PackFile& source, cache::PackDraft& draft,
                          std::vector<uint32_t>& holes) {
    const cache::RowsByBlob by_blob(source.rows());
    absl::Status status;
    transfer_.reused_blobs += std::erase_if(holes, [&](uint32_t hole) {
      const std::optional<uint32_t> position = by_blob.find(rows_[hole].blob);
      const auto blob = position ? source.read_blob(*position, rows_[hole]) : std::nullopt;
      if (blob && status.ok()) status = draft.fill(hole, *blob);
      return blob.has_value();
    });
    return cache::about(order_.draft, status);
  }

  absl::Status fetch_blobs(std::span<const uint32_t> positions, cache::PackDraft& draft) {
    v1::DownloadRequest request;
    *request.mutable_edition() = name_;
    request.mutable_rows()->Add(positions.begin(), positions.end());
    FrameReader reader(rows_, positions, draft);
    absl::Status status = call<v1::Frames>(
        request, [&](const v1::Frames& frames) { return reader.add(frames.bytes()); });
    transfer_.downloaded_blobs += positions.size() - reader.blobs_left();
    if (!status.ok() || reader.blobs_left() == 0) return status;
    return absl::DataLossError("the daemon ended the download early");
  }

  template <typename Response>
  absl::Status call(const google::protobuf::Message& request,
                    absl::FunctionRef<absl::Status(const Response&)> take) {
    transfer_.bytes += request.ByteSizeLong();
    return connection_.stream<Response>(request, [&](const Response& response) {
      transfer_.bytes += response.ByteSizeLong();
      return take(response);
    });
  }

  client::Connection& connection_;
  const Download& order_;
  Transfer& transfer_;
  v1::EditionName name_;
  Rows rows_;
};

}  // namespace

absl::Status download(client::Connection& connection, const Download& order, Transfer& transfer) {
  return Downloader(connection, order, transfer).run();
}

}  // namespace kiln::device
