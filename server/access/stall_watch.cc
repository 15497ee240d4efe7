#include "server/access/stall_watch.h"

#include <grpcpp/server_context.h>
#include <spdlog/spdlog.h>

#include "server/cluster/threads.h"

namespace kiln::server {
namespace {

constexpr int kChecksInLimit = 10;

}  // namespace

StallWatch::StallWatch(cache::UseLog& uses, Seconds limit)
    : uses_(uses), limit_(limit), thread_(repeat(limit / kChecksInLimit, [this] {
        const std::lock_guard lock(mutex_);
        for (Watched* const call : calls_) call->cancel_if_stalled();
      })) {}

StallWatch::Watched::Watched(StallWatch& watch, grpc::ServerContext& context)
    : watch_(watch), context_(context) {
  renew_lease();
  const std::lock_guard lock(watch_.mutex_);
  watch_.calls_.insert(this);
}

StallWatch::Watched::~Watched() {
  const std::lock_guard lock(watch_.mutex_);
  watch_.calls_.erase(this);
}

bool StallWatch::Watched::await_client(absl::FunctionRef<bool()> transfer) {
  const auto count = [&](int change) {
    const std::lock_guard lock(mutex_);
    transfers_ += change;
    progressed_ = Clock::now();
    return !has_stalled_;
  };
  const bool has_passed = count(1) && transfer();
  return count(-1) && has_passed;
}

void StallWatch::Watched::note_work() {
  const std::lock_guard lock(mutex_);
  progressed_ = Clock::now();
}

bool StallWatch::Watched::has_stalled() const {
  const std::lock_guard lock(mutex_);
  return has_stalled_;
}

void StallWatch::Watched::end_lease() {
  const std::lock_guard lock(mutex_);
  lease_.reset();
}

void StallWatch::Watched::renew_lease() {
  const std::lock_guard lock(mutex_);
  if (has_stalled_ || (lease_ && Clock::now() - leased_ < watch_.limit_)) return;
  lease_ = watch_.uses_.lease();
  leased_ = Clock::now();
}

void StallWatch::Watched::cancel_if_stalled() {
  const std::lock_guard lock(mutex_);
  if (has_stalled_ || transfers_ == 0 || Clock::now() - progressed_ < watch_.limit_) return;
  has_stalled_ = true;
  // Now, since no cancellation ends a write to a socket that is full.
  lease_.reset();
  context_.TryCancel();
  spdlog::warn("cancelled a call whose client had stalled for {} s", watch_.limit_.count());
}

}  // namespace kiln::server
