#include "server/scheduler.h"

#include <absl/strings/escaping.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>

#include "cache/identity.h"
#include "cache/module_record.h"
#include "proto/protocol.h"
#include "server/cluster/dispatcher.h"
#include "server/turn.h"
#include "server/worker_requests.h"

namespace kiln::server {
namespace {

using internal::WorkerReply;
using internal::WorkerRequest;

constexpr size_t kQueueBytes = size_t{512} << 20;
// Added to a module's size, so that a budget of bytes also bounds the number of jobs.
constexpr size_t kJobOverheadBytes = size_t{64} << 10;
// A worker that joins a turn may have to start, and must read and validate the module.
constexpr std::chrono::milliseconds kWorkWorthSharing(100);

bool is_failure(const v1::Result& result) {
  return !is_open(result) && !protocol::has_succeeded(result);
}

bool is_error(const v1::Result& result) { return result.outcome() == v1::OUTCOME_ERROR; }

Flights::Id flight_of(const Job& job, const v1::Result& result) {
  return {job.request.batch->title, key_of(result)};
}

void describe(Job& job, ModuleSession& session) {
  const Job::Clock::time_point start = Job::Clock::now();
  absl::StatusOr<WorkerReply> reply =
      session.ask(WorkerRequest(), [&] { return !job.cancelled.stop_requested(); });
  if (!reply.ok()) {
    job.results = fail_item(*job.request.batch, reply.status());
    job.results.front().set_log(session.log());
    if (!absl::IsCancelled(reply.status()))
      job.worked(job.results.front(), Job::Clock::now() - start);
    return;
  }
  job.record = std::move(*reply->mutable_record());
  job.record->set_compiler(cache::compiler_identity().bytes());
  job.record->set_size(job.request.module->size());
  job.record->set_log(session.log());
  job.results = plan_results(job.request, *job.record);
  // A program with no kernel is finished by now.
  for (v1::Result& result : job.results) {
    if (protocol::has_succeeded(result)) result.set_outcome(v1::OUTCOME_COMPILED);
  }
}

internal::Origin origin_of(const Job& job, const v1::Result& result) {
  const Request& request = job.request;
  internal::Origin origin =
      cache::make_origin(*job.record, request.selection, result.entry(), result.stage(),
                         request.batch->settings[result.settings()])
          .value();
  origin.set_key(result.key());
  origin.set_compiler(job.record->compiler());
  return origin;
}

// A program is built only once.
const std::string& module_of(const Job& job) {
  const bool is_built = job.record && job.record->has_built_module();
  return is_built ? job.record->built_module() : *job.request.module;
}

void share_failure(const v1::Result& failure, Job& follower) {
  for (v1::Result& result : follower.results) {
    if (result.key() == failure.key()) protocol::set_failure(result, protocol::status_of(failure));
  }
  follower.repeatable = false;
}

// Before all bulk work.
auto run_on_worker(WorkerPool& pool, auto work) {
  using Answer = std::invoke_result_t<decltype(work), WorkerProcess&>;
  const auto task = std::make_shared<std::packaged_task<Answer(WorkerProcess&)>>(work);
  std::future<Answer> answer = task->get_future();
  pool.submit(v1::PRIORITY_WAITING, [task](WorkerProcess& worker) { (*task)(worker); });
  return answer.get();
}

}  // namespace

void fail_open_results(Job& job, const absl::Status& failure) {
  for (v1::Result& result : job.results) {
    if (is_open(result)) protocol::set_failure(result, failure);
  }
  job.repeatable = false;
}

Scheduler::Scheduler(cache::Store& store, Setup setup)
    : store_(store),
      setup_(std::move(setup)),
      bulk_budget_(kQueueBytes),
      waiting_budget_(kQueueBytes),
      pool_(setup_.workers, setup_.worker),
      committer_(store) {
  if (setup_.queue == nullptr) return;
  dispatcher_ = std::make_unique<Dispatcher>(*this, *setup_.queue);
  dispatcher_->take_jobs(setup_.workers);
}

// The pool and the committer feed each other, so the pool must stop first and be destroyed last.
Scheduler::~Scheduler() {
  if (dispatcher_) dispatcher_->close();
  pool_.stop();
}

bool Scheduler::prepare(Job& job) const {
  const Request& request = job.request;
  if (request.batch->keep_modules) store_.uses().reserve(module_row_of(request));
  const bool is_far = dispatcher_ && !dispatcher_->has_copies_for(request);
  if (!is_far && !consult(job)) return false;
  const size_t stored_bytes = job.record ? job.record->size() : 0;
  job.cost = kJobOverheadBytes + (request.module ? request.module->size() : stored_bytes);
  return true;
}

// Returns whether the job needs a worker.
bool Scheduler::consult(Job& job) const {
  const Request& request = job.request;
  auto stored = store_.find_module(request.batch->title, request.module_digest);
  // A release needs the file too, which in a bucket can be lost while its record stays.
  if (stored && request.batch->keep_modules && dispatcher_) {
    if (const auto file = store_.read_frame(request.module_digest.view()); !file)
      stored = file.outage();
  }
  const bool must_store = request.batch->keep_modules && !(stored && is_current(*stored));
  if (auto recalled = must_store ? std::nullopt : refusals_.recall(request)) {
    job.results = *std::move(recalled);
    for (v1::Result& result : job.results) look_up(store_, request.batch->title, result);
  } else {
    job.results = look_up_module(store_, request, stored);
  }
  if (std::ranges::none_of(job.results, is_open) || (!request.module && !stored)) return false;

  if (stored && is_current(*stored)) {
    job.record = stored;
    // A client sends a known module when the stored copy is damaged.
    job.module_is_stored = !request.module;
  }
  return true;
}

void Scheduler::submit(JobPtr job) {
  if (!budget_of(*job).acquire(job->cost, job->cancelled)) return;
  if (dispatcher_) return dispatcher_->submit(std::move(job));
  job->started = [this, queued = Job::Clock::now()] {
    setup_.events.job_started(Job::Clock::now() - queued);
  };
  job->worked = std::bind_front(&Scheduler::report, this, std::cref(*job));
  const v1::Priority priority = job->request.batch->priority;
  enqueue(std::move(job), priority);
}

void Scheduler::submit_task(std::string request, std::stop_token cancelled, TaskDone done) {
  if (dispatcher_) {
    dispatcher_->submit_task(std::move(request), std::move(cancelled), std::move(done));
  } else {
    run_task_here(std::move(request), std::move(cancelled), std::move(done), [] {});
  }
}

void Scheduler::run_task_here(std::string request, std::stop_token cancelled, TaskDone done,
                              std::function<void()> started) {
  submit_bulk([this, request = std::move(request), cancelled = std::move(cancelled),
               done = std::move(done), started = std::move(started)](WorkerProcess& worker) {
    started();
    const auto is_wanted = [&] { return !cancelled.stop_requested(); };
    if (!is_wanted()) return done(absl::CancelledError("the task was cancelled"));
    done(setup_.run_task(request, worker, is_wanted));
  });
}

WorkerPool::Load Scheduler::load() const {
  return dispatcher_ ? setup_.queue->load() : pool_.load();
}

void Scheduler::begin_draining() {
  if (dispatcher_) setup_.queue->stop_taking();
}

bool Scheduler::is_drained() const { return !dispatcher_ || setup_.queue->is_idle(); }

void Scheduler::enqueue(JobPtr job, v1::Priority priority) {
  pool_.submit(priority,
               [this, job = std::move(job)](WorkerProcess& worker) { take_turn(job, worker); });
}

void Scheduler::take_turn(const JobPtr& job, WorkerProcess& worker) {
  if (job->started) std::exchange(job->started, nullptr)();
  if (job->cancelled.stop_requested() || !recover_module(*job)) {
    finish(*job);
    return;
  }
  ModuleSession session(worker, module_of(*job));
  // A program's log comes only as it is sent.
  if (!protocol::is_program(*job->request.module)) session.set_name(module_row_of(job->request));
  if (!job->record) describe(*job, session);
  work_on(std::make_shared<Turn>(job), session, Hand::kOwner);
}

void Scheduler::work_on(const std::shared_ptr<Turn>& turn, ModuleSession& session, Hand hand) {
  const auto help = [this, turn](WorkerProcess& worker) {
    if (!turn->join()) return;
    ModuleSession own(worker, module_of(*turn->job));
    work_on(turn, own, Hand::kHelper);
  };
  while (v1::Result* const result = turn->take()) {
    const Job::Clock::time_point start = Job::Clock::now();
    settle(*turn, session, *result);
    const auto [queued, running, workers] = pool_.load();
    if (hand == Hand::kHelper && queued + running > workers) break;
    // The last result's time stands for that of each that is left, after this worker's next.
    const int64_t for_others = static_cast<int64_t>(turn->left_to_take()) - 1;
    if (queued + running < workers && (Job::Clock::now() - start) * for_others > kWorkWorthSharing)
      pool_.submit(turn->job->request.batch->priority, help);
  }
  if (turn->leave(session.is_repeatable())) commit(*turn);
}

// If the file is gone, the results stay open, which asks the client for it.
bool Scheduler::recover_module(Job& job) const {
  Request& request = job.request;
  if (request.module) return true;
  cache::Found<std::string> file = store_.read_blob(request.module_digest.view());
  if (!file.outage().ok()) fail_open_results(job, file.outage());
  if (file) request.module = *std::move(file);
  return request.module.has_value();
}

void Scheduler::report(const Job& job, const v1::Result& result, Job::Clock::duration took) {
  const BatchHeader& batch = *job.request.batch;
  setup_.events.worked({.title = batch.title,
                        .target = batch.settings[result.settings()].settings().target(),
                        .subject = job.request.module_digest,
                        .result = result},
                       took);
}

void Scheduler::settle(Turn& turn, ModuleSession& session, v1::Result& result) {
  const Job& job = *turn.job;
  const BatchHeader& batch = *job.request.batch;
  const Flights::Id flight = flight_of(job, result);
  if (!flights_.claim(flight)) return;

  // Only now is a miss certain: an equal compile may have landed a moment ago.
  close_with(store_.find_artifact_afresh(batch.title, flight.second), result);
  if (!is_open(result)) {
    land(job, result);
    return;
  }
  const Job::Clock::time_point start = Job::Clock::now();
  absl::StatusOr<WorkerReply> reply =
      session.ask(request_for(WorkerRequest::ACTION_COMPILE, job.request.selection, result.entry(),
                              result.stage(), batch.settings[result.settings()]),
                  [&] { return !job.cancelled.stop_requested() || flights_.is_awaited(flight); });
  if (!reply.ok()) {
    if (!absl::IsCancelled(reply.status())) {
      protocol::set_failure(result, reply.status());
      turn.note_work(result, Job::Clock::now() - start);
    }
    land(job, result);
    return;
  }
  result.set_outcome(v1::OUTCOME_COMPILED);
  *result.mutable_artifact() = std::move(*reply->mutable_artifact());
  turn.keep(result, origin_of(job, result));
  turn.note_work(result, Job::Clock::now() - start);
}

void Scheduler::commit(Turn& turn) {
  Job& job = *turn.job;
  const Request& request = job.request;
  // Unless asked, a module that gives no result leaves nothing behind.
  const bool is_kept = (request.batch->keep_modules && job.record) ||
                       std::ranges::any_of(job.results, protocol::has_succeeded);
  if (is_kept && !job.module_is_stored) {
    turn.update.add_module(request.batch->title, request.module_digest, *request.module,
                           *job.record);
    job.module_is_stored = true;
  }
  if (turn.update.empty()) {
    finish_or_follow(turn.job);
    return;
  }

  const bool can_wait = request.batch->priority == v1::PRIORITY_BULK && pool_.load().queued > 0;
  committer_.submit(
      std::move(turn.update),
      can_wait ? Committer::Urgency::kWaitForMore : Committer::Urgency::kNow,
      [this, job = turn.job, compiled = std::move(turn.compiled)](const absl::Status& status) {
        job->repeatable &= status.ok();
        job->module_is_stored &= status.ok();
        for (v1::Result* result : compiled) {
          if (!status.ok()) protocol::set_failure(*result, status);
          land(*job, *result);
        }
        finish_or_follow(job);
      });
}

void Scheduler::land(const Job& leader, const v1::Result& result) {
  for (JobPtr& follower : flights_.land(flight_of(leader, result))) {
    // A refusal names ids as the leader's file does, so another file must earn its own.
    if (is_failure(result) && follower->request.module_digest == leader.request.module_digest) {
      share_failure(result, *follower);
    }
    // It has been through the queue once already.
    enqueue(std::move(follower), v1::PRIORITY_WAITING);
  }
}

void Scheduler::finish_or_follow(const JobPtr& job) {
  const auto open = std::ranges::find_if(job->results, is_open);
  if (open == job->results.end() || job->cancelled.stop_requested()) {
    finish(*job);
  } else if (!flights_.follow(flight_of(*job, *open), job)) {
    enqueue(job, v1::PRIORITY_WAITING);
  }
}

void Scheduler::finish(Job& job) {
  const Request& request = job.request;
  const auto failure = std::ranges::find_if(job.results, is_failure);
  if (failure != job.results.end() && std::ranges::none_of(job.results, is_open)) {
    spdlog::log(is_error(*failure) ? spdlog::level::warn : spdlog::level::debug,
                "module {}: {}: {}", request.module_digest.hex(),
                protocol::name_of(failure->outcome()), absl::CHexEscape(failure->message()));
    if (job.repeatable && std::ranges::none_of(job.results, is_error)) {
      refusals_.remember(request, job.results);
    }
  }
  release(job);
}

void Scheduler::release(Job& job) {
  budget_of(job).release(job.cost);
  job.done(std::move(job.results));
}

Budget& Scheduler::budget_of(const Job& job) {
  return job.request.batch->priority == v1::PRIORITY_WAITING ? waiting_budget_ : bulk_budget_;
}

absl::StatusOr<std::string> Scheduler::inspect(const v1::InspectRequest& request,
                                               StillWanted still_wanted) {
  const auto settings = cache::ResolvedSettings::resolve(request.settings());
  if (!settings.ok()) return settings.status();

  return run_on_worker(pool_, [&](WorkerProcess& worker) {
    return inspect_on(worker, request, *settings, still_wanted);
  });
}

absl::StatusOr<internal::ModuleRecord> Scheduler::describe_module(const std::string& module,
                                                                  StillWanted still_wanted) {
  const absl::StatusOr<WorkerReply> reply = run_on_worker(pool_, [&](WorkerProcess& worker) {
    return ModuleSession(worker, module).ask(WorkerRequest(), still_wanted);
  });
  if (!reply.ok()) return reply.status();
  return reply->record();
}

}  // namespace kiln::server
