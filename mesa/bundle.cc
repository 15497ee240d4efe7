#include "mesa/bundle.h"

#include <lzma.h>

#include <algorithm>
#include <array>

namespace kiln::mesa {
namespace {

// Enough to expand any bundle, and little for a device.
constexpr uint64_t kMaxExpandingBytes = 4 * kBundleBytes;
// What the cache spends on a bundle besides its bytes.
constexpr size_t kOverheadBytes = 256;

absl::StatusOr<std::string> squeeze(std::string_view entries) {
  lzma_options_lzma options;
  lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
  options.dict_size = std::clamp<size_t>(entries.size(), LZMA_DICT_SIZE_MIN, kBundleBytes);
  // Code and NIR come in 32-bit words, so a byte's place in one says more than the byte before it.
  options.lc = 0;
  options.lp = 2;
  std::array<lzma_filter, 2> filters = {{{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN}}};

  std::string bundle(lzma_stream_buffer_bound(entries.size()), '\0');
  size_t bytes = 0;
  // The entries' own digests are signed, so the stream needs no check.
  if (lzma_stream_buffer_encode(filters.data(), LZMA_CHECK_NONE, nullptr,
                                reinterpret_cast<const uint8_t*>(entries.data()), entries.size(),
                                reinterpret_cast<uint8_t*>(bundle.data()), &bytes,
                                bundle.size()) != LZMA_OK) {
    return absl::UnavailableError("there is no memory to compress the entries");
  }
  return bundle.substr(0, bytes);
}

}  // namespace

absl::StatusOr<std::string> Bundler::compress(std::string_view title, std::string_view entries) {
  const cache::Digest id = cache::FieldHasher().add(title).add(cache::Digest::of(entries)).finish();
  std::promise<absl::StatusOr<std::string>> promise;
  std::unique_lock lock(mutex_);
  const auto [found, is_new] = bundles_.try_emplace(id, promise.get_future());
  const Bundle bundle = found->second;
  lock.unlock();
  if (!is_new) return bundle.get();

  compressors_.acquire();
  promise.set_value(squeeze(entries));
  compressors_.release();

  lock.lock();
  if (bundle.get().ok()) {
    kept_bytes_ += kept_.emplace_back(id, bundle.get()->size() + kOverheadBytes).second;
  } else {
    bundles_.erase(id);
  }
  for (; kept_bytes_ > max_kept_bytes_; kept_.pop_front()) {
    kept_bytes_ -= kept_.front().second;
    bundles_.erase(kept_.front().first);
  }
  lock.unlock();
  return bundle.get();
}

struct Unbundler::Stream {
  lzma_stream lzma = LZMA_STREAM_INIT;
  bool is_sound = lzma_stream_decoder(&lzma, kMaxExpandingBytes, LZMA_CONCATENATED) == LZMA_OK;
  std::array<char, 64 << 10> buffer{};
};

Unbundler::Unbundler() : stream_(std::make_unique<Stream>()) {}
Unbundler::~Unbundler() { lzma_end(&stream_->lzma); }

absl::Status Unbundler::add(std::string_view bytes, Take take) {
  auto& [lzma, is_sound, buffer] = *stream_;
  lzma.next_in = reinterpret_cast<const uint8_t*>(bytes.data());
  lzma.avail_in = bytes.size();
  do {
    lzma.next_out = reinterpret_cast<uint8_t*>(buffer.data());
    lzma.avail_out = buffer.size();
    const lzma_ret result = is_sound ? lzma_code(&lzma, LZMA_RUN) : LZMA_DATA_ERROR;
    // The second only says that it waits for more.
    is_sound = result == LZMA_OK || result == LZMA_BUF_ERROR;
    if (!is_sound) return absl::DataLossError("a bundle of entries is damaged");
    if (absl::Status status = take({buffer.data(), buffer.size() - lzma.avail_out}); !status.ok())
      return status;
  } while (lzma.avail_in != 0 || lzma.avail_out == 0);
  return absl::OkStatus();
}

}  // namespace kiln::mesa
