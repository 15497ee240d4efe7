#include "server/devices/errands.h"

namespace kiln::server {
namespace {

cache::Digest name_of(const Request& request) {
  cache::FieldHasher hasher;
  hasher.add(request.batch->title.name()).add(request.module_digest);
  hasher.add(request.selection.SerializeAsString()).add(request.batch->settings.front().digest());
  return hasher.finish();
}

}  // namespace

Errands::Errands(Scheduler& scheduler)
    : scheduler_(scheduler),
      submitter_([this](const std::stop_token& stop) { submit_bulk_jobs(stop); }) {}

Errands::~Errands() { cancellation_.request_stop(); }

absl::StatusOr<std::shared_future<Results>> Errands::start(
    Request request, absl::FunctionRef<absl::Status()> permit) {
  const cache::Digest name = name_of(request);
  const v1::Priority priority = request.batch->priority;
  const auto promise = std::make_shared<std::promise<Results>>();
  std::shared_future<Results> results = promise->get_future();
  auto job = std::make_shared<Job>(
      Job{.request = std::move(request), .cancelled = cancellation_.get_token()});
  if (!scheduler_.prepare(*job)) {
    promise->set_value(std::move(job->results));
    return results;
  }
  job->done = [running = running_, priority, name, promise](Results made) {
    const std::lock_guard lock(running->mutex);
    running->errands[priority].erase(name);
    promise->set_value(std::move(made));
  };

  std::unique_lock lock(running_->mutex);
  auto& errands = running_->errands[priority];
  if (const auto equal = errands.find(name); equal != errands.end()) return equal->second;
  if (errands.size() >= kMaxErrands) {
    return absl::ResourceExhaustedError("the daemon has too many compiles for devices");
  }
  if (absl::Status status = permit(); !status.ok()) return status;
  errands.emplace(name, results);
  if (priority == v1::PRIORITY_BULK) {
    bulk_jobs_.push_back(std::move(job));
    has_bulk_job_.notify_one();
  } else {
    lock.unlock();
    scheduler_.submit(std::move(job));
  }
  return results;
}

void Errands::submit_bulk_jobs(const std::stop_token& stop) {
  std::unique_lock lock(running_->mutex);
  while (has_bulk_job_.wait(lock, stop, [&] { return !bulk_jobs_.empty(); })) {
    JobPtr job = std::move(bulk_jobs_.front());
    bulk_jobs_.pop_front();
    lock.unlock();
    scheduler_.submit(std::move(job));
    lock.lock();
  }
}

}  // namespace kiln::server
