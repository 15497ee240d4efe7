// Compresses Mesa's entries for download, many together, since they are small and much alike.
//
// It takes xz to halve the size of Mesa's own files, and that is slow. But devices ask for the same
// entries in the same order, so each bundle is made once and kept in memory.

#pragma once

#include <future>
#include <list>
#include <mutex>
#include <semaphore>

#include "cache/pack/index.h"
#include "cache/store.h"

namespace kiln::server {

// For any number of threads.
class Bundles {
 public:
  // Of content. A caller closes a bundle once it has this much.
  static constexpr size_t kBundleBytes = size_t{8} << 20;
  // Each takes about 100 MB while it is compressed.
  static constexpr int kMadeAtOnce = 4;

  using Bundle = std::shared_future<absl::StatusOr<std::string>>;

  // The store must outlive this.
  explicit Bundles(const cache::Store& store) : store_(store) {}

  // One xz stream of the rows' blobs. It is made on another thread.
  Bundle start(const std::string& title, cache::Rows rows);

 private:
  struct Kept {
    cache::Digest name;
    Bundle bundle;
  };

  absl::StatusOr<std::string> make(const cache::Rows& rows);
  void trim();

  const cache::Store& store_;
  std::counting_semaphore<kMadeAtOnce> turns_{kMadeAtOnce};
  std::mutex mutex_;
  // The last to be asked for comes first. Destroying one waits until it is made.
  std::list<Kept> kept_;
};

}  // namespace kiln::server
