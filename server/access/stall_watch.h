// Cancels calls whose clients have stalled, as a call's lease keeps from collection all that
// anyone has used since it began.

#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <chrono>
#include <mutex>
#include <thread>

#include "cache/store/use_log.h"

namespace grpc {
class ServerContext;
}

namespace kiln::server {

// Both classes are for any number of threads.
class StallWatch {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  // A running call, with its lease.
  class Watched {
   public:
    Watched(StallWatch& watch, grpc::ServerContext& context);
    Watched(const Watched&) = delete;
    ~Watched();

    // Runs a read or a write. False if that fails, or if the call has stalled.
    bool await_client(absl::FunctionRef<bool()> transfer);
    // The client has reason to be silent, as it waits for the daemon.
    void note_work();
    bool has_stalled() const;

    void end_lease();
    // Takes a new one, unless it has one that is younger than the limit.
    void renew_lease();

   private:
    friend class StallWatch;

    void cancel_if_stalled();

    StallWatch& watch_;
    grpc::ServerContext& context_;
    mutable std::mutex mutex_;
    cache::UseLog::Lease lease_;
    Clock::time_point leased_;
    Clock::time_point progressed_ = Clock::now();
    int transfers_ = 0;
    bool has_stalled_ = false;
  };

  StallWatch(cache::UseLog& uses, Seconds limit);

 private:
  cache::UseLog& uses_;
  const Seconds limit_;
  std::mutex mutex_;
  absl::flat_hash_set<Watched*> calls_;
  std::jthread thread_;
};

}  // namespace kiln::server
