#include "server/cluster/dispatcher.h"

#include <kiln/internal/cluster.pb.h>

#include <algorithm>

#include "proto/protocol.h"

namespace kiln::server {
namespace {

using cache::Table;
using internal::Order;
using internal::Progress;
using std::chrono::nanoseconds;

absl::Status garbled() { return absl::InternalError("a message on the queue is damaged"); }

void note_progress(const Job& job, const Results& results, Progress& progress) {
  progress.mutable_results()->Add(results.begin(), results.end());
  if (job.record) *progress.mutable_record() = *job.record;
  progress.set_module_is_stored(job.module_is_stored);
  progress.set_repeatable(job.repeatable);
}

void resume(Job& job, Progress& progress) {
  job.results.assign(std::move_iterator(progress.mutable_results()->begin()),
                     std::move_iterator(progress.mutable_results()->end()));
  if (progress.has_record()) job.record = std::move(*progress.mutable_record());
  job.module_is_stored = progress.module_is_stored();
  job.repeatable = progress.repeatable();
}

std::string write_order(const Job& job) {
  Order order;
  note_progress(job, job.results, *order.mutable_compile()->mutable_progress());
  v1::Batch& batch = *order.mutable_compile()->mutable_batch() = job.request.batch->write();
  v1::Item& item = *batch.add_items();
  item.set_module(*job.request.module);
  *item.mutable_selection() = job.request.selection;
  return order.SerializeAsString();
}

std::string artifact_row_of(const Request& request, const v1::Result& result) {
  return row_name(Table::kArtifacts, request.batch->title, result.key());
}

// They spare the front end three reads of the bucket for each result, and let it write them there
// again if a collection takes them before its release is published.
void enclose_rows(const cache::Store& store, const Request& request, Progress& progress) {
  for (const v1::Result& result : progress.results()) {
    if (!result.has_artifact()) continue;
    for (std::string name :
         {cache::blob_name(result.artifact().binary().sha256()),
          cache::blob_name(result.artifact().ir().sha256()), artifact_row_of(request, result)}) {
      std::optional<cache::Database::Row> copy = store.own_copy(std::move(name));
      if (!copy) continue;
      Progress::Row& row = *progress.add_rows();
      row.set_name(std::move(copy->name));
      row.set_value(std::move(copy->value));
    }
  }
}

}  // namespace

void Dispatcher::take_jobs(size_t workers) {
  queue_.serve(workers, [this](JobQueue::Delivery delivery) { take(std::move(delivery)); });
}

void Dispatcher::close() {
  // In this order, or a job that is handed back could come here again.
  queue_.close();
  closing_.request_stop();
  bulk_senders_.stop();
  waiting_senders_.stop();
}

bool Dispatcher::has_copies_for(const Request& request) const {
  const cache::Store& store = scheduler_.store_;
  if (!store.has_copy(module_row_of(request))) return false;
  const auto record = store.find_module(request.batch->title, request.module_digest);
  if (!record || !is_current(*record)) return false;
  return std::ranges::all_of(plan_results(request, *record), [&](const v1::Result& result) {
    return !is_open(result) || store.has_copy(artifact_row_of(request, result));
  });
}

void Dispatcher::submit(JobPtr job) {
  const bool is_waiting = job->request.batch->priority == v1::PRIORITY_WAITING;
  (is_waiting ? waiting_senders_ : bulk_senders_).submit([this, job = std::move(job)] {
    const bool is_wanted = !job->cancelled.stop_requested();
    if (is_wanted && scheduler_.consult(*job) && scheduler_.recover_module(*job)) return send(job);
    scheduler_.release(*job);
  });
}

void Dispatcher::send(const JobPtr& job) {
  queue_.send(job->request.batch->priority, write_order(*job),
              [this, job](const absl::StatusOr<std::string>& answer) { receive(*job, answer); });
}

void Dispatcher::receive(Job& job, const absl::StatusOr<std::string>& answer) {
  Progress progress;
  if (!answer.ok() || !progress.ParseFromString(*answer)) {
    fail_open_results(job, answer.ok() ? garbled() : answer.status());
    return scheduler_.release(job);
  }
  const bool was_stored = job.module_is_stored;
  resume(job, progress);
  scheduler_.setup_.events.job_started(nanoseconds(progress.nanoseconds_queued()));
  for (const Progress::Work& work : progress.work()) {
    if (work.result() >= job.results.size()) continue;
    scheduler_.report(job, job.results[work.result()], nanoseconds(work.nanoseconds()));
  }

  const Request& request = job.request;
  cache::Update copies;
  for (Progress::Row& row : *progress.mutable_rows()) {
    copies.add_sealed({std::move(*row.mutable_name()), std::move(*row.mutable_value())});
  }
  if (job.module_is_stored && !was_stored && job.record) {
    copies.add_module(request.batch->title, request.module_digest, *request.module, *job.record);
  }
  // The bucket has them too.
  scheduler_.store_.keep_copies(copies).IgnoreError();
  scheduler_.finish(job);
}

void Dispatcher::submit_task(std::string request, std::stop_token cancelled,
                             Scheduler::TaskDone done) {
  Order order;
  order.set_task(std::move(request));
  bulk_senders_.submit([this, bytes = order.SerializeAsString(), cancelled = std::move(cancelled),
                        done = std::move(done)]() mutable {
    if (cancelled.stop_requested()) return done(absl::CancelledError("the task was cancelled"));
    queue_.send(v1::PRIORITY_BULK, std::move(bytes), std::move(done));
  });
}

void Dispatcher::take(JobQueue::Delivery delivery) {
  Order order;
  if (!order.ParseFromString(std::exchange(delivery.order, {}))) return delivery.answer(garbled());
  if (order.has_compile()) return take_compile(order, std::move(delivery));
  scheduler_.run_task_here(std::move(*order.mutable_task()), closing_.get_token(),
                           std::move(delivery.answer), std::move(delivery.started));
}

void Dispatcher::take_compile(Order& order, JobQueue::Delivery delivery) {
  Order::Compile& compile = *order.mutable_compile();
  const auto batch = BatchHeader::parse(compile.batch());
  if (!batch.ok() || compile.batch().items_size() != 1) return delivery.answer(garbled());
  v1::Item& item = *compile.mutable_batch()->mutable_items(0);
  const cache::Digest digest = cache::Digest::of(item.module());
  auto job = std::make_shared<Job>(Job{.request = {.batch = *batch,
                                                   .module_digest = digest,
                                                   .module = std::move(*item.mutable_module()),
                                                   .selection = item.selection()},
                                       .cancelled = closing_.get_token()});
  resume(*job, *compile.mutable_progress());

  const auto progress = std::make_shared<Progress>();
  job->started = [progress, started = std::move(delivery.started),
                  queued = Job::Clock::now() - delivery.waited] {
    progress->set_nanoseconds_queued(nanoseconds(Job::Clock::now() - queued).count());
    started();
  };
  job->worked = [progress, &results = job->results](const v1::Result& result, nanoseconds took) {
    Progress::Work& work = *progress->add_work();
    work.set_result(std::distance(std::as_const(results).data(), &result));
    work.set_nanoseconds(took.count());
  };
  const cache::Store& store = scheduler_.store_;
  job->done = [progress, &store, &finished = *job, lease = store.uses().lease(),
               answer = std::move(delivery.answer)](const Results& results) {
    if (finished.cancelled.stop_requested()) return answer(absl::CancelledError(""));
    note_progress(finished, results, *progress);
    enclose_rows(store, finished.request, *progress);
    answer(progress->SerializeAsString());
  };
  scheduler_.enqueue(std::move(job), (*batch)->priority);
}

}  // namespace kiln::server
