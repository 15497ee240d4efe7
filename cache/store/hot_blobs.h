// Small blobs that were served lately, checked and in the form that was sent. A blob never changes,
// so nothing here can be stale; whether it may be served is still for a result or a release to say.

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <mutex>
#include <optional>
#include <string>

#include "cache/store/found.h"

namespace kiln::cache {

// For any number of threads.
class HotBlobs {
 public:
  // A name starts with the blob's digest.
  Found<std::string> find_or_read(const std::string& name,
                                  absl::FunctionRef<Found<std::string>()> read) {
    if (std::optional<std::string> hot = find(name)) return *std::move(hot);
    Found<std::string> blob = read();
    if (blob) add(name, *blob);
    return blob;
  }

 private:
  std::optional<std::string> find(const std::string& name) {
    Shard& shard = shard_of(name);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.blobs.find(name);
    return found == shard.blobs.end() ? std::nullopt : std::optional(found->second);
  }

  // A shard that is full starts again, which costs less than keeping an order of use.
  void add(const std::string& name, const std::string& content) {
    if (content.size() > kMaxBlobBytes) return;
    Shard& shard = shard_of(name);
    const std::lock_guard lock(shard.mutex);
    shard.bytes += content.size() + kOverheadBytes;
    if (shard.bytes > kShardBytes) {
      shard.blobs.clear();
      shard.bytes = content.size() + kOverheadBytes;
    }
    shard.blobs.try_emplace(name, content);
  }

  static constexpr size_t kShards = 256;
  static constexpr size_t kShardBytes = (size_t{192} << 20) / kShards;
  static constexpr size_t kMaxBlobBytes = size_t{64} << 10;
  static constexpr size_t kOverheadBytes = 160;

  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::string, std::string> blobs;
    size_t bytes = 0;
  };

  Shard& shard_of(const std::string& name) { return shards_[static_cast<uint8_t>(name[0])]; }

  std::array<Shard, kShards> shards_;
};

}  // namespace kiln::cache
