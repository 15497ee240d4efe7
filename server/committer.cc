#include "server/committer.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

namespace kiln::server {
namespace {

// Long enough to gather tens of compiles, and too short to see in a progress bar.
constexpr std::chrono::milliseconds kLongestWait(50);

}  // namespace

Committer::Committer(cache::Store& store)
    : store_(store), thread_([this](const std::stop_token& stopping) { work(stopping); }) {}

void Committer::submit(cache::Update update, Urgency urgency, Done done) {
  const std::lock_guard lock(mutex_);
  updates_.push_back(std::move(update));
  callbacks_.push_back(std::move(done));
  urgent_ |= urgency == Urgency::kNow;
  if (urgent_ || updates_.size() == 1) changed_.notify_one();
}

void Committer::work(const std::stop_token& stopping) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stopping, [&] { return !updates_.empty(); })) {
    changed_.wait_for(lock, stopping, kLongestWait, [&] { return urgent_; });
    const std::vector<cache::Update> updates = std::exchange(updates_, {});
    const std::vector<Done> callbacks = std::exchange(callbacks_, {});
    urgent_ = false;
    lock.unlock();

    const absl::Status status = store_.publish(updates);
    if (!status.ok()) spdlog::error("{}", std::string(status.message()));
    for (const Done& done : callbacks) done(status);
    lock.lock();
  }
}

}  // namespace kiln::server
