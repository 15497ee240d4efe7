// What the daemon's gRPC services share. Only they and daemon.cc know gRPC.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <grpcpp/impl/codegen/service_type.h>
#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <chrono>
#include <memory>

#include "proto/protocol.h"
#include "server/devices/activity_log.h"
#include "server/releases/catalogue.h"
#include "server/releases/key_ring.h"
#include "server/scheduler.h"

namespace kiln::server {

// Runs the body of each call under a lease on the store, and knows when the last one ended.
class Calls {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Calls(const cache::Store& store) : store_(store) {}

  grpc::Status run(absl::FunctionRef<absl::Status()> body) {
    ++running_;
    const cache::UseLog::Lease lease = store_.uses().lease();
    const absl::Status status = body();
    last_end_ = Clock::now();
    --running_;
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, kMaxStatusBytes))};
  }

  // For a call of one request.
  grpc::Status run(const google::protobuf::Message& request,
                   absl::FunctionRef<absl::Status()> body) {
    return run([&] {
      const absl::Status status = protocol::refuse_unknown_fields(request);
      return status.ok() ? body() : status;
    });
  }

  Clock::duration idle_time() const {
    return running_ > 0 ? Clock::duration::zero() : Clock::now() - last_end_.load();
  }

 private:
  // A status travels as metadata, of which gRPC allows 8 KiB, escapes included.
  static constexpr size_t kMaxStatusBytes = 2000;

  const cache::Store& store_;
  std::atomic<int> running_ = 0;
  std::atomic<Clock::time_point> last_end_ = Clock::now();
};

template <typename Response>
absl::Status respond(absl::StatusOr<Response> answer, Response& response) {
  if (!answer.ok()) return answer.status();
  response = *std::move(answer);
  return absl::OkStatus();
}

template <typename Response>
auto sender_to(grpc::ServerWriter<Response>& writer) {
  return [&writer](const Response& response) {
    return writer.Write(response) ? absl::OkStatus() : absl::CancelledError("the client has gone");
  };
}

// The last request of a stream, with the modules of all of them joined.
template <typename Request>
absl::StatusOr<Request> join_pieces(auto& stream) {
  std::string module;
  Request whole;
  for (Request piece; stream.Read(&piece); whole = std::move(piece)) {
    absl::Status status = protocol::refuse_unknown_fields(piece);
    status.Update(protocol::check_module_size(module.size() + piece.module().size()));
    if (!status.ok()) return status;
    module += piece.module();
  }
  if (!module.empty()) whole.set_module(std::move(module));
  return whole;
}

// The parts of the daemon that its services call. They outlive the services.
struct Parts {
  Calls& calls;
  cache::Store& store;
  Scheduler& scheduler;
  Catalogue& catalogue;
  KeyRing& keys;
  ActivityLog& activity;
};

// It also keeps the store to `max_bytes`.
std::unique_ptr<grpc::Service> make_admin_service(const Parts& parts, uint64_t max_bytes);
std::unique_ptr<grpc::Service> make_compile_service(const Parts& parts, size_t workers);
std::unique_ptr<grpc::Service> make_device_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_explain_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_release_service(const Parts& parts);

}  // namespace kiln::server
