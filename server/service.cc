// kiln.v1.Kiln on gRPC.

#include <kiln/v1/service.grpc.pb.h>

#include "cache/identity.h"
#include "compiler_core/targets/presets.h"
#include "proto/protocol.h"
#include "server/batch_call.h"
#include "server/calls.h"

namespace kiln::server {
namespace {

using BatchRpc = grpc::ServerReaderWriter<v1::Results, v1::Batch>;
using InspectRpc = grpc::ServerReaderWriter<v1::InspectResponse, v1::InspectRequest>;

class Service final : public v1::Kiln::Service {
 public:
  explicit Service(const Parts& parts)
      : calls_(parts.calls),
        events_(parts.events),
        store_(parts.store),
        scheduler_(parts.scheduler) {}

  grpc::Status Compile(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kCompile, context, *rpc);
  }

  grpc::Status Fetch(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kFetch, context, *rpc);
  }

  grpc::Status FindMissing(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kFindMissing, context, *rpc);
  }

  grpc::Status Inspect(grpc::ServerContext* context, InspectRpc* rpc) override {
    return calls_.run(context, [&](Call& call) { return inspect(call, *rpc); });
  }

  grpc::Status ListTargets(grpc::ServerContext* context, const v1::ListTargetsRequest* request,
                           v1::ListTargetsResponse* response) override {
    return calls_.run(context, *request, [&](Call&) {
      for (const Preset& preset : list_presets()) {
        v1::ListTargetsResponse::Preset& listed = *response->add_presets();
        *listed.mutable_target() = preset.target;
        listed.set_description(preset.description);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status GetStats(grpc::ServerContext* context, const v1::GetStatsRequest* request,
                        v1::Stats* stats) override {
    return calls_.run(context, *request, [&](Call& call) { return get_stats(call, *stats); });
  }

 private:
  grpc::Status serve(BatchMethod method, grpc::ServerContext* context, BatchRpc& rpc) {
    return calls_.run(context, [&](Call& call) {
      // A write fails only when the call is cancelled, which the call notices for itself.
      ResultWriter results(store_, counts_, events_,
                           [&](const v1::Results& message) { call.write(rpc, message); });
      // What was let in before a refusal still gets its results.
      const BatchStream stream{
          .read = [&](v1::Batch& batch) { return call.read(rpc, batch); },
          .results = results,
          .watched = call.watched(),
          .is_cancelled = [&] { return call.watched().has_stalled() || context->IsCancelled(); },
          .spend_compiles = [&](uint64_t count) { return call.spend_compiles(count); },
          .count_compiles = [&](uint64_t count) { call.count_compiles(count); }};
      return serve_batches(method, stream, store_, scheduler_);
    });
  }

  absl::Status inspect(Call& call, InspectRpc& rpc) {
    const absl::StatusOr<v1::InspectRequest> request = join_pieces<v1::InspectRequest>(call, rpc);
    if (!request.ok()) return request.status();
    if (!v1::InspectRequest::View_IsValid(request->view())) {
      return absl::InvalidArgumentError("the request has an unknown view");
    }
    if (absl::Status status = call.spend_compiles(1); !status.ok()) return status;
    const auto text = scheduler_.inspect(*request, [&] { return !call.is_cancelled(); });
    if (!text.ok()) return text.status();

    const auto send = [&](std::string piece) {
      v1::InspectResponse response;
      response.set_text(std::move(piece));
      call.write(rpc, response);
    };
    send(std::string(protocol::send_leading_pieces(*text, send)));
    return absl::OkStatus();
  }

  absl::Status get_stats(const Call& call, v1::Stats& stats) const {
    const cache::Store::Usage usage = store_.usage(call.title());
    stats.set_title(call.title().name());
    stats.set_modules(usage.modules);
    stats.set_artifacts(usage.artifacts);
    stats.set_store_format(cache::kStoreFormat);
    stats.set_compiler(cache::compiler_identity().hex());
    // The rest would show what other titles are doing.
    if (!call.caller().has_all_titles()) return absl::OkStatus();

    stats.set_disk_bytes(usage.disk_bytes);
    const auto load = scheduler_.load();
    stats.set_workers(load.workers);
    stats.set_queued(load.queued);
    stats.set_running(load.running);

    stats.set_compiled(counts_[v1::OUTCOME_COMPILED]);
    stats.set_cached(counts_[v1::OUTCOME_CACHED]);
    stats.set_missing(counts_[v1::OUTCOME_MISSING]);
    stats.set_failed(counts_[v1::OUTCOME_UNSUPPORTED] + counts_[v1::OUTCOME_INVALID] +
                     counts_[v1::OUTCOME_LIMIT] + counts_[v1::OUTCOME_ERROR]);
    return absl::OkStatus();
  }

  Calls& calls_;
  ops::Events& events_;
  cache::Store& store_;
  Scheduler& scheduler_;
  OutcomeCounts counts_{};
};

}  // namespace

std::unique_ptr<grpc::Service> make_compile_service(const Parts& parts) {
  return std::make_unique<Service>(parts);
}

}  // namespace kiln::server
