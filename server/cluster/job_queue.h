// Carries orders from front ends to worker nodes, and their answers back. Both are opaque here.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/service.pb.h>

#include <chrono>
#include <functional>
#include <string>

#include "server/worker_pool.h"

namespace kiln::server {

// For any number of threads. An order may be carried out more than once, but has one answer.
class JobQueue {
 public:
  using Answer = std::function<void(absl::StatusOr<std::string>)>;

  struct Delivery {
    std::string order;
    std::chrono::steady_clock::duration waited;
    // Call it when a worker starts on the order, which makes room for the next.
    std::function<void()> started;
    // Call it once; it does not wait. Cancelled hands the order back, for another node.
    Answer answer;
  };
  using Take = std::function<void(Delivery)>;

  virtual ~JobQueue() = default;

  // Returns once the order is durable. `answer` runs on any thread, and must not wait long.
  virtual void send(v1::Priority priority, std::string order, Answer answer) = 0;

  // Takes orders as `workers` have room for them, unless this node is a front end alone.
  virtual void serve(size_t workers, Take take) = 0;
  virtual void stop_taking() = 0;
  // After that: whether every order that was taken has been answered.
  virtual bool is_idle() const = 0;
  // On return, no callback is running or will run. Deliveries may still be answered.
  virtual void close() = 0;

  // Of all nodes of this build, as of a second ago.
  virtual WorkerPool::Load load() const = 0;
};

}  // namespace kiln::server
