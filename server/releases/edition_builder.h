// Builds a release's shaders for one target, and writes their index and costs.

#pragma once

#include <functional>

#include "server/releases/chunks.h"
#include "server/scheduler.h"

namespace kiln::server {

struct EditionOrder {
  const cache::Title& title;
  const internal::ReleaseRecord& release;
  // With its defaults filled in.
  const v1::Target& target;
  const std::string& label;

  const cache::Store& store;
  BlobWriter& blobs;
  Scheduler& scheduler;
  const std::function<bool()>& is_cancelled;
  // Called for each shader or pipeline that is given to a worker, whatever comes of it.
  std::function<void()> count_compile = [] {};
  // Gets the shaders that failed, and the counts.
  v1::Publication& publication;
};

// What every kind of edition has: a cost for each thing that was built or left out, and an index.
class BuildWriter {
 public:
  explicit BuildWriter(const EditionOrder& order) : order_(order) {}

  // Starts from the costs of another build.
  absl::Status resume(const internal::BuildRecord& base);
  // One with a key was built. Its outcome says whether that was just now.
  void note(v1::Cost cost);
  internal::BuildRecord finish(cache::Rows& rows, const std::string& compiler);

 private:
  const EditionOrder& order_;
  internal::BuildRecord build_;
  ListWriter<v1::Costs> costs_{order_.blobs, *build_.mutable_costs()};
};

// Fails for a fault that trying again may cure, such as a crash. No release keeps such a failure.
absl::StatusOr<internal::BuildRecord> build_edition(const EditionOrder& order);

}  // namespace kiln::server
