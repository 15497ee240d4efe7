#include "client/runtime/thread_pool.h"

namespace kiln::runtime {

ThreadPool::ThreadPool(uint32_t threads) {
  for (uint32_t thread = 1; thread < threads; ++thread)
    helpers_.emplace_back([=, this] { serve(thread); });
}

ThreadPool::~ThreadPool() {
  task_ = nullptr;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(const std::function<void(uint32_t)>& task) {
  task_ = &task;
  busy_ = helpers_.size();
  ++round_;
  round_.notify_all();
  task(0);
  while (const uint32_t busy = busy_) busy_.wait(busy);
}

void ThreadPool::serve(uint32_t thread) {
  for (uint32_t seen = 0;; ++seen) {
    round_.wait(seen);
    if (task_ == nullptr) return;
    (*task_)(thread);
    if (--busy_ == 0) busy_.notify_one();
  }
}

}  // namespace kiln::runtime
