#include "server/mesa/bundles.h"

#include <absl/cleanup/cleanup.h>
#include <lzma.h>

#include <algorithm>

#include "server/releases/chunks.h"

namespace kiln::server {
namespace {

constexpr size_t kKeptBytes = size_t{256} << 20;
// Added to each, so that the bytes also bound their number.
constexpr size_t kOverheadBytes = size_t{256} << 10;

absl::StatusOr<std::string> compress(const std::string& content) {
  lzma_options_lzma options{};
  lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
  // Entries are mostly 32-bit words, not text.
  options.lc = 0;
  options.lp = 2;
  options.dict_size = std::clamp<size_t>(content.size(), LZMA_DICT_SIZE_MIN, Bundles::kBundleBytes);
  std::array<lzma_filter, 2> filters = {{{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN}}};
  std::string stream(lzma_stream_buffer_bound(content.size()), '\0');
  size_t size = 0;
  // A device checks each blob's digest, so the stream needs no checksum.
  if (lzma_stream_buffer_encode(filters.data(), LZMA_CHECK_NONE, nullptr,
                                reinterpret_cast<const uint8_t*>(content.data()), content.size(),
                                reinterpret_cast<uint8_t*>(stream.data()), &size,
                                stream.size()) != LZMA_OK) {
    return absl::ResourceExhaustedError("no memory to compress the download");
  }
  return stream.substr(0, size);
}

}  // namespace

Bundles::Bundle Bundles::start(const std::string& title, cache::Rows rows) {
  // With the title, or the time that a download takes would tell of another's.
  const cache::Digest name =
      cache::FieldHasher().add(title).add(cache::bytes_of<cache::Row>(rows)).finish();
  const std::lock_guard lock(mutex_);
  trim();
  if (const auto found = std::ranges::find(kept_, name, &Kept::name); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.push_front({name, std::async(std::launch::async, &Bundles::make, this, std::move(rows))});
  }
  return kept_.front().bundle;
}

absl::StatusOr<std::string> Bundles::make(const cache::Rows& rows) {
  turns_.acquire();
  const absl::Cleanup end_turn = [&] { turns_.release(); };
  std::string content;
  const absl::Status status = for_each_blob(store_, rows, [&](const cache::Row& row) {
    const cache::Found<std::string> blob = store_.read_blob(row.blob.view());
    if (blob) content += *blob;
    return blob ? absl::OkStatus() : blob.failure(damaged_release());
  });
  return status.ok() ? compress(content) : status;
}

// A failure is not kept, as the next try may do better.
void Bundles::trim() {
  size_t bytes = 0;
  kept_.remove_if([&](const Kept& one) {
    if (one.bundle.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    const absl::StatusOr<std::string>& made = one.bundle.get();
    if (made.ok()) bytes += made->size() + kOverheadBytes;
    return !made.ok() || bytes > kKeptBytes;
  });
}

}  // namespace kiln::server
