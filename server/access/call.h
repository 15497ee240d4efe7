// Runs gRPC's calls: each is admitted, checked against its rule, metered, and logged if it is a
// change.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>
#include <optional>

#include "cache/store.h"
#include "server/access/guard.h"
#include "server/access/listener.h"
#include "server/access/rules.h"
#include "server/access/stall_watch.h"
#include "server/ops/events.h"

namespace kiln::server {

// A call that has been let in.
class Call {
 public:
  using Message = google::protobuf::Message;

  const Caller& caller() const { return caller_; }
  // The one that was checked, if the rule has a title. For a stream, ask after reading.
  cache::Title title() const { return title_.value_or(cache::Title()); }

  // The one way to read a stream. False at its end, and if the message is refused: the call then
  // fails with that refusal, whatever its body returns.
  bool read(auto& stream, auto& message) {
    const bool has_read =
        refusal_.ok() && watched_.await_client([&] { return stream.Read(&message); });
    if (refusal_.ok()) refuse(has_read ? check(message) : check_end());
    if (!refusal_.ok()) message.Clear();
    return has_read && refusal_.ok();
  }
  // The one way to write to a stream. False once the client has gone or stalled. For any thread.
  bool write(auto& stream, const auto& message) {
    return watched_.await_client([&] { return stream.Write(message); });
  }
  StallWatch::Watched& watched() { return watched_; }

  const absl::Status& refusal() const { return refusal_; }
  // Also once a message has been refused. Ask before committing what a stream has brought. For any
  // thread.
  bool is_cancelled() const {
    return is_refused_ || watched_.has_stalled() || context_.IsCancelled();
  }

  // Takes from the token's quota, or fails with RESOURCE_EXHAUSTED if too little is left. A count
  // of zero asks whether any is.
  absl::Status spend_compiles(uint64_t count) const;
  // For compiles that have been done, and so cannot be refused.
  void count_compiles(uint64_t count) const;

  // Holds no lease meanwhile, as that would keep what the mutex's holder is trying to remove.
  std::unique_lock<std::mutex> wait_for(std::mutex& mutex);

  // Adds to the call's entry in the audit log.
  void note(const std::string& text);
  void note(const v1::Titles& titles) { *entry_.mutable_titles() = titles; }

 private:
  friend class Calls;

  Call(grpc::ServerContext& context, StallWatch& stalls, Guard& guard, const Rule& rule,
       const Visitor& visitor, Caller caller);

  absl::Status serve(const Message* request, absl::FunctionRef<absl::Status(Call&)> body);
  absl::Status check_role() const;
  absl::Status check(const Message& message);
  absl::Status check_title(const Message& message);
  absl::Status check_end() const;
  void refuse(const absl::Status& status);
  void audit(const absl::Status& outcome);

  grpc::ServerContext& context_;
  StallWatch::Watched watched_;
  Guard& guard_;
  const Rule& rule_;
  const Visitor& visitor_;
  const Caller caller_;

  uint64_t messages_ = 0;
  // The one that counts so far.
  std::optional<cache::Title> title_;
  absl::Status refusal_;
  std::atomic<bool> is_refused_ = false;
  bool is_change_ = rule_.effect == Effect::kChange;
  v1::AuditEntry entry_;
};

// Every method of every service is one `run`. Its body runs under a lease on the store.
class Calls {
 public:
  using Clock = std::chrono::steady_clock;
  using Body = absl::FunctionRef<absl::Status(Call&)>;

  Calls(StallWatch& stalls, Guard& guard, const Listener& listener, ops::Events& events)
      : stalls_(stalls), guard_(guard), listener_(listener), events_(events) {}

  // For a call of one request, which is refused if it has an unknown field.
  grpc::Status run(grpc::ServerContext* context, const Call::Message& request, Body body) {
    return serve(*context, &request, body);
  }
  // For a stream of requests, which the body takes through Call::read.
  grpc::Status run(grpc::ServerContext* context, Body body) {
    return serve(*context, nullptr, body);
  }

  // The time since the last call ended, or zero while one runs.
  Clock::duration idle_time() const {
    return running_ > 0 ? Clock::duration::zero() : Clock::now() - last_end_.load();
  }

 private:
  grpc::Status serve(grpc::ServerContext& context, const Call::Message* request, Body body);
  absl::Status admit_and_serve(grpc::ServerContext& context, const Rule& rule,
                               const Call::Message* request, Body body);

  StallWatch& stalls_;
  Guard& guard_;
  const Listener& listener_;
  ops::Events& events_;
  std::atomic<int> running_ = 0;
  std::atomic<Clock::time_point> last_end_ = Clock::now();
};

}  // namespace kiln::server
