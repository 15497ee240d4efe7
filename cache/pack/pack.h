// A pack is a signed map from ids to blobs. Opening one checks its head, and each read checks all
// else that it relies on, so neither slows with the pack's size.

#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "cache/pack/pack_file.h"
#include "cache/pack/signing.h"

namespace kiln::cache {

// For any number of threads.
class Pack {
 public:
  // Fails unless one of the keys signed it.
  static absl::StatusOr<Pack> open(PackFile file, const PublicKeys& keys);
  // Errors name the file.
  static absl::StatusOr<Pack> open(const std::filesystem::path& path, const PublicKeys& keys);

  const PackFile& file() const { return file_; }
  const v1::Edition& edition() const { return file_.edition(); }

  // NotFound if the pack has no such row, and DataLoss if it is damaged.
  absl::StatusOr<std::string> find(const Digest& id) const;

 private:
  // A copy of one level of the tree. Each node is read and checked when it is first needed.
  struct Level {
    explicit Level(uint32_t count);

    // Its pages are the system's until they are written.
    std::shared_ptr<Digest[]> digests;
    // For each node.
    std::vector<std::atomic<bool>> is_checked;
  };

  explicit Pack(PackFile file);

  // False if the node does not have that digest.
  bool read_node(uint32_t level, uint32_t node, std::string_view digest) const;
  // The lowest node above the bucket, unless it has been read.
  void prefetch_node(uint32_t bucket) const;
  // Null if the tree is damaged.
  const Digest* digest_of(uint32_t bucket) const;

  PackFile file_;
  TreeShape shape_;
  // From the lowest.
  mutable std::vector<Level> levels_;
  // Held while a node is read.
  std::unique_ptr<std::mutex> reading_ = std::make_unique<std::mutex>();
};

}  // namespace kiln::cache
