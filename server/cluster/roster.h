// The nodes of one build that are alive, and what each said in its last heartbeat.

#pragma once

#include <kiln/internal/cluster.pb.h>

#include <chrono>
#include <map>
#include <string>

#include "server/worker_pool.h"

namespace kiln::server {

// For one thread at a time.
class Roster {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void note(const internal::Heartbeat& heartbeat, Time now);
  void forget_silent_since(Time time);

  bool has(const std::string& node) const { return nodes_.contains(node); }
  // One that has workers, and can reach the bucket.
  bool has_able_worker_besides(const std::string& node) const;
  WorkerPool::Load load() const;

 private:
  struct Node {
    internal::Heartbeat said;
    Time heard;
  };

  std::map<std::string, Node> nodes_;
};

}  // namespace kiln::server
