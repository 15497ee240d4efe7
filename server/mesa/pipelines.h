// A release's lists of pipelines: checking what clients send, and storing it.

#pragma once

#include <absl/container/flat_hash_set.h>

#include "server/releases/chunks.h"

namespace kiln::server {

// Each is the SHA-256 of a pipeline's description.
using PipelineIds = absl::flat_hash_set<std::string>;

// Fails unless the title has the module. The caller's lease keeps it from then on.
absl::Status hold_module(const cache::Store& store, const cache::Title& title,
                         const cache::Digest& module);

// Fails for one that passes a limit, or names a module that the title lacks.
absl::StatusOr<internal::StoredPipeline> admit_pipeline(const cache::Store& store,
                                                        const cache::Title& title,
                                                        const v1::Pipeline& pipeline);

// Adds those of the list to `ids`.
absl::Status read_ids(const cache::Store& store, const internal::Chunks& list, PipelineIds& ids);

// Adds to the end of a list.
class PipelineWriter {
 public:
  PipelineWriter(BlobWriter& blobs, internal::PipelineList& list)
      : list_(list),
        pipelines_(blobs, *list.mutable_pipelines()),
        ids_(blobs, *list.mutable_ids()) {}

  // For a list that has some already.
  absl::Status resume(const cache::Store& store);
  void add(const cache::Digest& id, const internal::StoredPipeline& pipeline);
  void close();

 private:
  internal::PipelineList& list_;
  ListWriter<internal::Pipelines> pipelines_;
  ListWriter<internal::Ids> ids_;
};

}  // namespace kiln::server
