// Entries travel in bundles: runs of them, each compressed as one xz stream. They are small and
// much alike, and LZMA makes them a quarter smaller than zstd does at a bearable speed.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <semaphore>
#include <string>
#include <string_view>

#include "cache/digest.h"

namespace kiln::mesa {

// A sender closes a bundle once it has this much.
inline constexpr size_t kBundleBytes = size_t{4} << 20;

// Compressing takes a second for each bundle, but a fleet asks for the same ones. So the latest are
// kept, and those who ask at once share the work. For any number of threads.
class Bundler {
 public:
  explicit Bundler(size_t kept_bytes = size_t{256} << 20) : max_kept_bytes_(kept_bytes) {}

  // No title's answer comes sooner for what another has asked.
  absl::StatusOr<std::string> compress(std::string_view title, std::string_view entries);

 private:
  using Bundle = std::shared_future<absl::StatusOr<std::string>>;

  // Each takes about 50 MB.
  static constexpr int kMaxCompressors = 4;

  const size_t max_kept_bytes_;
  std::counting_semaphore<kMaxCompressors> compressors_{kMaxCompressors};
  std::mutex mutex_;
  std::map<cache::Digest, Bundle> bundles_;
  // Those that are finished, oldest first, with their sizes.
  std::deque<std::pair<cache::Digest, size_t>> kept_;
  size_t kept_bytes_ = 0;
};

// Expands bundles that come one after another, cut anywhere.
class Unbundler {
 public:
  using Take = absl::FunctionRef<absl::Status(std::string_view)>;

  Unbundler();
  ~Unbundler();

  // Passes on the content in small pieces, and stops at the first that is refused. DataLoss if the
  // bytes are not bundles.
  absl::Status add(std::string_view bytes, Take take);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace kiln::mesa
