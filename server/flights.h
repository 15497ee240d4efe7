// The keys that are being compiled or committed, and the jobs that wait for them. A job that waits
// holds no worker, so many requests for one slow shader stall nothing else.

#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "server/job.h"

namespace kiln::server {

class Flights {
 public:
  using Id = std::pair<cache::Title, cache::Digest>;

  // True if the caller now owns the flight, and so must land it.
  bool claim(const Id& id) {
    const std::lock_guard lock(mutex_);
    return followers_.try_emplace(id).second;
  }

  // False if the flight has landed in the meantime.
  bool follow(const Id& id, const JobPtr& job) {
    const std::lock_guard lock(mutex_);
    const auto flight = followers_.find(id);
    if (flight == followers_.end()) return false;
    flight->second.push_back(job);
    return true;
  }

  bool is_awaited(const Id& id) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(followers_.at(id),
                               [](const JobPtr& job) { return !job->cancelled.stop_requested(); });
  }

  // Returns the jobs that followed it.
  std::vector<JobPtr> land(const Id& id) {
    const std::lock_guard lock(mutex_);
    return std::move(followers_.extract(id).mapped());
  }

 private:
  mutable std::mutex mutex_;
  std::map<Id, std::vector<JobPtr>> followers_;
};

}  // namespace kiln::server
