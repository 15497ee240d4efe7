// What the daemon's parts tell whoever keeps its metrics and its dashboard.

#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string_view>

#include "cache/digest.h"
#include "cache/title.h"

namespace kiln::v1 {
class Result;
class Target;
class Usage;
}  // namespace kiln::v1

namespace kiln::server {
struct BatchHeader;
}

namespace kiln::ops {

using Duration = std::chrono::steady_clock::duration;

// One piece of a worker's work: an entry point for one target, or a pipeline for one driver.
struct Work {
  const cache::Title& title;
  // With its defaults filled in.
  const v1::Target& target;
  // Of the raw file, or of the pipeline.
  const cache::Digest& subject;
  // Its entry point, stage, outcome, message and figures. A pipeline needs only the outcome and
  // the message.
  const v1::Result& result;
};

// Any thread may report, and no report waits for a write. This class itself ignores them all, which
// suits a daemon that serves no HTTP.
class Events {
 public:
  virtual ~Events() = default;

  // A gRPC call ended, even if it was refused. `method` is a name such as "Kiln/Compile".
  virtual void call_ended(std::string_view /*method*/, absl::StatusCode, Duration) {}
  // A client was given a result.
  virtual void answered(const server::BatchHeader&, const v1::Result&) {}

  // In a cluster, these two come from the front end whose job it is.

  // A job got a worker, after this long in the queue.
  virtual void job_started(Duration /*waited*/) {}
  // A worker compiled something, or failed to. Not for work that was cancelled.
  virtual void worked(const Work&, Duration) {}

  // A device told of its hits and misses, or of the release that it holds. The title is as
  // cache::Title names it, and the target has its defaults filled in.
  virtual void device_reported(const v1::Usage&) {}
};

}  // namespace kiln::ops
