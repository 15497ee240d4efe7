#include "client/device/download.h"

#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <functional>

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

// Each takes what it can from the front of `input`, and fills what it can of `output` from its
// front. False if the stream is damaged.
using Decoder = std::function<bool(std::string_view& input, std::span<char>& output)>;

Decoder make_zstd_decoder() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return [context](std::string_view& input, std::span<char>& output) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t outcome = ZSTD_decompressStream(context.get(), &to, &from);
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    return !ZSTD_isError(outcome);
  };
}

Decoder make_xz_decoder() {
  constexpr uint64_t kMemoryLimit = uint64_t{64} << 20;
  const std::shared_ptr<lzma_stream> stream(new lzma_stream{}, [](lzma_stream* ended) {
    lzma_end(ended);
    delete ended;
  });
  if (lzma_stream_decoder(stream.get(), kMemoryLimit, LZMA_CONCATENATED) != LZMA_OK)
    throw std::bad_alloc();
  return [stream](std::string_view& input, std::span<char>& output) {
    stream->next_in = reinterpret_cast<const uint8_t*>(input.data());
    stream->avail_in = input.size();
    stream->next_out = reinterpret_cast<uint8_t*>(output.data());
    stream->avail_out = output.size();
    const lzma_ret outcome = lzma_code(stream.get(), LZMA_RUN);
    input.remove_prefix(input.size() - stream->avail_in);
    output = output.last(stream->avail_out);
    // The second means only that it needs more input.
    return outcome == LZMA_OK || outcome == LZMA_BUF_ERROR;
  };
}

// Cuts a compressed stream into blobs by the sizes that were signed, so none can grow past
// that.
class FrameReader {
 public:
  FrameReader(Decoder decode, std::span<const Row> rows, std::span<const uint32_t> wanted,
              cache::PackDraft& draft)
      : decode_(std::move(decode)), rows_(rows), wanted_(wanted), draft_(draft) {}

  size_t blobs_left() const { return wanted_.size(); }

  absl::Status add(std::string_view bytes) {
    while (true) {
      // After the last there is room for one byte, so that any more content shows.
      blob_.resize(wanted_.empty() ? 1 : rows_[wanted_.front()].size);
      std::span<char> room = std::span(blob_).subspan(filled_);
      if (!room.empty() && !decode_(bytes, room)) return altered("content");
      filled_ = blob_.size() - room.size();
      if (room.empty()) {
        if (absl::Status status = take_blob(); !status.ok()) return status;
      } else if (bytes.empty()) {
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

  const Decoder decode_;
  const std::span<const Row> rows_;
  std::span<const uint32_t> wanted_;
  cache::PackDraft& draft_;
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
    FrameReader reader(name_.target().has_mesa() ? make_xz_decoder() : make_zstd_decoder(), rows_,
                       positions, draft);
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
