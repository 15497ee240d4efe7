// Group commit: the updates of many compiles share one write and one fsync.

#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "cache/store.h"

namespace kiln::server {

class Committer {
 public:
  enum class Urgency : uint8_t { kNow, kWaitForMore };
  using Done = std::function<void(const absl::Status&)>;

  // Commits what is left before it is destroyed.
  explicit Committer(cache::Store& store);

  // `done` runs on the committer's thread, once the update is durable or has failed.
  void submit(cache::Update update, Urgency urgency, Done done);

 private:
  void work(const std::stop_token& stopping);

  cache::Store& store_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<cache::Update> updates_;
  std::vector<Done> callbacks_;
  bool urgent_ = false;
  std::jthread thread_;
};

}  // namespace kiln::server
