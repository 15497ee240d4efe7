#include "server/worker_process.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <utility>

#include "cache/identity.h"

namespace kiln::server {

void WorkerProcess::lend_to(const std::optional<std::string>& title) {
  if (std::exchange(borrower_, title) != title) retire();
}

absl::Status WorkerProcess::start(StillWanted still_wanted) {
  internal::WorkerGreeting greeting;
  absl::Status status = process_.start({options_.program}, STDERR_FILENO);
  if (status.ok()) {
    status = process_.exchange(nullptr, greeting,
                               {SupervisedProcess::kStartTimeLimit, options_.memory_limit_mib},
                               still_wanted);
  }
  if (!status.ok() || greeting.compiler() == cache::compiler_identity().view()) return status;
  // Its results would be stored under the keys of another compiler.
  retire();
  return absl::FailedPreconditionError("it is of another build than kilnd; restart kilnd");
}

absl::StatusOr<internal::WorkerReply> WorkerProcess::call(const internal::WorkerRequest& request,
                                                          StillWanted still_wanted) {
  if (absl::Status started = process_.is_started() ? absl::OkStatus() : start(still_wanted);
      !started.ok()) {
    if (absl::IsCancelled(started)) return started;
    return absl::InternalError(
        absl::StrCat("cannot start ", options_.program.string(), ": ", started.message()));
  }
  internal::WorkerReply reply;
  absl::Status status = process_.exchange(
      &request, reply, {options_.time_limit, options_.memory_limit_mib}, still_wanted);
  if (!status.ok()) return status;
  return reply;
}

void ModuleSession::set_name(std::string name) {
  name_ = std::move(name);
  loaded_ = worker_.module_name_ == name_;
}

absl::StatusOr<internal::WorkerReply> ModuleSession::ask(internal::WorkerRequest request,
                                                         StillWanted still_wanted) {
  if (!worker_.is_running() || !loaded_) request.set_module(module_);
  worker_.module_name_ = name_;
  loaded_ = true;
  absl::StatusOr<internal::WorkerReply> reply = worker_.call(request, still_wanted);
  repeatable_ &= reply.ok();
  if (reply.ok() && !reply->log().empty()) log_ = reply->log();
  if (!reply.ok() || !reply->has_refusal()) return reply;

  const internal::WorkerReply::Refusal& refusal = reply->refusal();
  const auto code = static_cast<absl::StatusCode>(refusal.code());
  // These would read as success, as a miss, or as the caller's own doing.
  const bool is_misleading = code == absl::StatusCode::kOk || code == absl::StatusCode::kNotFound ||
                             code == absl::StatusCode::kCancelled;
  return absl::Status(is_misleading ? absl::StatusCode::kInternal : code, refusal.message());
}

}  // namespace kiln::server
