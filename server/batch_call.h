// One call of Compile, Fetch or FindMissing, from its first message to its last result.

#pragma once

#include <absl/status/status.h>

#include <functional>

#include "server/access/stall_watch.h"
#include "server/result_writer.h"
#include "server/scheduler.h"

namespace kiln::server {

enum class BatchMethod : uint8_t { kCompile, kFetch, kFindMissing };

struct BatchStream {
  // False once the client has no more to say.
  std::function<bool(v1::Batch&)> read;
  ResultWriter& results;
  StallWatch::Watched& watched;
  std::function<bool()> is_cancelled;
  // The caller's quota, as in Call. A refusal fails one item.
  std::function<absl::Status(uint64_t)> spend_compiles;
  std::function<void(uint64_t)> count_compiles;
};

// A fault of one item goes into its results. Only a fault of a whole message ends the call.
absl::Status serve_batches(BatchMethod method, const BatchStream& stream, const cache::Store& store,
                           Scheduler& scheduler);

}  // namespace kiln::server
