#include "client/runtime/thread_pool.h"

#include <system_error>

namespace kiln::runtime {
namespace {

constexpr uint32_t kOpen = 1U << 31;

}  // namespace

ThreadPool::ThreadPool(uint32_t threads) {
  helpers_.reserve(threads);
  try {
    for (uint32_t thread = 1; thread < threads; ++thread)
      helpers_.emplace_back([=, this] { serve(thread); });
  } catch (const std::system_error&) {
    // Throwing on would join the helpers so far, which only the destructor tells to stop.
    return;
  }
}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(const std::function<void(uint32_t)>& task) {
  task_ = &task;
  joined_ = kOpen;
  ++round_;
  round_.notify_all();
  task(0);
  joined_ -= kOpen;
  while (const uint32_t joined = joined_) joined_.wait(joined);
}

bool ThreadPool::join() {
  uint32_t joined = joined_;
  while (joined >= kOpen && !joined_.compare_exchange_weak(joined, joined + 1)) {
  }
  return joined >= kOpen;
}

void ThreadPool::serve(uint32_t thread) {
  for (uint32_t seen = 0;;) {
    round_.wait(seen);
    seen = round_;
    if (is_stopping_) return;
    if (!join()) continue;
    (*task_)(thread);
    if (--joined_ == 0) joined_.notify_one();
  }
}

}  // namespace kiln::runtime
