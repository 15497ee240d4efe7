// One turn of a job: its open results, the workers that share them, and what those have compiled.

#pragma once

#include <mutex>
#include <vector>

#include "cache/store.h"
#include "server/job.h"

namespace kiln::server {

// For any number of threads. A result belongs to the one that took it, and the job to none of them
// until the last has left. The thread that makes the turn has joined it.
class Turn {
 public:
  explicit Turn(JobPtr taken) : job(std::move(taken)) {
    for (v1::Result& result : job->results) {
      if (is_open(result)) open_.push_back(&result);
    }
  }

  // False if nothing is left to take.
  bool join() {
    const std::lock_guard lock(mutex_);
    if (hands_ == 0 || taken_ == open_.size()) return false;
    ++hands_;
    return true;
  }

  // Returns whether this was the last, which must commit the turn.
  bool leave(bool is_repeatable) {
    const std::lock_guard lock(mutex_);
    job->repeatable &= is_repeatable;
    return --hands_ == 0;
  }

  // Null if none is left, or wanted.
  v1::Result* take() {
    const std::lock_guard lock(mutex_);
    return taken_ == open_.size() || job->cancelled.stop_requested() ? nullptr : open_[taken_++];
  }

  size_t left_to_take() const {
    const std::lock_guard lock(mutex_);
    return open_.size() - taken_;
  }

  void keep(v1::Result& result, const internal::Origin& origin) {
    const cache::Title& title = job->request.batch->title;
    const std::lock_guard lock(mutex_);
    update.add_artifact(title, key_of(result), *result.mutable_artifact());
    update.add_origin(title, job->record->normal_sha256(), origin);
    compiled.push_back(&result);
  }

  void note_work(const v1::Result& result, Job::Clock::duration took) {
    const std::lock_guard lock(mutex_);
    job->worked(result, took);
  }

  const JobPtr job;
  // These two are for the last to leave. The results' flights land when the update is durable.
  cache::Update update;
  std::vector<v1::Result*> compiled;

 private:
  mutable std::mutex mutex_;
  std::vector<v1::Result*> open_;
  size_t taken_ = 0;
  size_t hands_ = 1;
};

}  // namespace kiln::server
