// What the daemon's gRPC services share. Only they and daemon.cc know gRPC.

#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/impl/codegen/service_type.h>
#include <grpcpp/support/sync_stream.h>

#include <memory>

#include "proto/protocol.h"
#include "server/access/call.h"
#include "server/devices/activity_log.h"
#include "server/releases/catalogue.h"
#include "server/releases/key_ring.h"
#include "server/scheduler.h"

namespace kiln::server {

class MesaFarm;

template <typename Response>
absl::Status respond(absl::StatusOr<Response> answer, Response& response) {
  if (!answer.ok()) return answer.status();
  response = *std::move(answer);
  return absl::OkStatus();
}

template <typename Response>
auto sender_to(Call& call, grpc::ServerWriter<Response>& writer) {
  return [&call, &writer](const Response& response) {
    return call.write(writer, response) ? absl::OkStatus()
                                        : absl::CancelledError("the client has gone");
  };
}

// The last request of a stream, with the modules of all of them joined.
template <typename Request>
absl::StatusOr<Request> join_pieces(Call& call, auto& stream) {
  std::string module;
  Request whole;
  for (Request piece; call.read(stream, piece); whole = std::move(piece)) {
    absl::Status status = protocol::refuse_unknown_fields(piece);
    status.Update(protocol::check_module_size(module.size() + piece.module().size()));
    if (!status.ok()) return status;
    module += piece.module();
  }
  if (!call.refusal().ok()) return call.refusal();
  if (!module.empty()) whole.set_module(std::move(module));
  return whole;
}

// The parts of the daemon that its services call. They outlive the services.
struct Parts {
  Calls& calls;
  Guard& guard;
  ops::Events& events;
  cache::Store& store;
  Scheduler& scheduler;
  Catalogue& catalogue;
  KeyRing& keys;
  ActivityLog& activity;
  MesaFarm& mesa;
};

std::unique_ptr<grpc::Service> make_access_service(const Parts& parts);
// It also keeps the store to `max_bytes`.
std::unique_ptr<grpc::Service> make_admin_service(const Parts& parts, uint64_t max_bytes);
std::unique_ptr<grpc::Service> make_compile_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_device_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_explain_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_mesa_service(const Parts& parts);
std::unique_ptr<grpc::Service> make_release_service(const Parts& parts);

}  // namespace kiln::server
