#include "server/cluster/roster.h"

#include <algorithm>

namespace kiln::server {

void Roster::note(const internal::Heartbeat& heartbeat, Time now) {
  nodes_[heartbeat.node()] = {heartbeat, now};
}

void Roster::forget_silent_since(Time time) {
  std::erase_if(nodes_, [&](const auto& entry) { return entry.second.heard < time; });
}

bool Roster::has_able_worker_besides(const std::string& node) const {
  return std::ranges::any_of(nodes_, [&](const auto& entry) {
    const internal::Heartbeat& other = entry.second.said;
    return other.node() != node && other.workers() != 0 && !other.is_cut_off();
  });
}

WorkerPool::Load Roster::load() const {
  WorkerPool::Load load;
  size_t awaited = 0;
  size_t started = 0;
  for (const auto& [name, node] : nodes_) {
    load.workers += node.said.is_cut_off() ? 0 : node.said.workers();
    load.running += std::min(node.said.workers(), node.said.started());
    started += node.said.started();
    awaited += node.said.awaited();
  }
  load.queued = awaited - std::min(awaited, started);
  return load;
}

}  // namespace kiln::server
