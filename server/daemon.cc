// The only file of the server that knows gRPC.

#include "server/daemon.h"

#include <absl/strings/str_cat.h>
#include <grpc/grpc.h>
#include <grpc/health/v1/health.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <kiln/v1/service.grpc.pb.h>

#include "cache/identity.h"
#include "compiler_core/targets/presets.h"
#include "proto/protocol.h"
#include "server/batch_call.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;
using BatchRpc = grpc::ServerReaderWriter<v1::Results, v1::Batch>;
using InspectRpc = grpc::ServerReaderWriter<v1::InspectResponse, v1::InspectRequest>;

// A status travels as metadata, of which gRPC allows 8 KiB, escapes included.
constexpr size_t kMaxStatusBytes = 2000;

absl::StatusOr<v1::InspectRequest> read_inspection(InspectRpc& rpc) {
  std::string module;
  v1::InspectRequest whole;
  for (v1::InspectRequest piece; rpc.Read(&piece); whole = std::move(piece)) {
    absl::Status status = protocol::refuse_unknown_fields(piece);
    status.Update(protocol::check_module_size(module.size() + piece.module().size()));
    if (!status.ok()) return status;
    module += piece.module();
  }
  if (!v1::InspectRequest::View_IsValid(whole.view())) {
    return absl::InvalidArgumentError("the request has an unknown view");
  }
  whole.set_module(std::move(module));
  return whole;
}

class Service final : public v1::Kiln::Service {
 public:
  Service(std::unique_ptr<cache::Store> store, const DaemonOptions& options)
      : workers_(options.workers),
        store_(std::move(store)),
        scheduler_(*store_, options.workers, options.worker) {}

  grpc::Status Compile(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kCompile, *context, *rpc);
  }

  grpc::Status Fetch(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kFetch, *context, *rpc);
  }

  grpc::Status FindMissing(grpc::ServerContext* context, BatchRpc* rpc) override {
    return serve(BatchMethod::kFindMissing, *context, *rpc);
  }

  grpc::Status Inspect(grpc::ServerContext* context, InspectRpc* rpc) override {
    return run_call([&] { return inspect(*context, *rpc); });
  }

  grpc::Status ListTargets(grpc::ServerContext* /*context*/, const v1::ListTargetsRequest* request,
                           v1::ListTargetsResponse* response) override {
    return run_call([&] {
      for (const Preset& preset : list_presets()) {
        v1::ListTargetsResponse::Preset& listed = *response->add_presets();
        *listed.mutable_target() = preset.target;
        listed.set_description(preset.description);
      }
      return protocol::refuse_unknown_fields(*request);
    });
  }

  grpc::Status GetStats(grpc::ServerContext* /*context*/, const v1::GetStatsRequest* request,
                        v1::Stats* stats) override {
    return run_call([&] { return get_stats(*request, *stats); });
  }

  Clock::duration idle_time() const {
    return calls_ > 0 ? Clock::duration::zero() : Clock::now() - last_call_end_.load();
  }

 private:
  grpc::Status run_call(absl::FunctionRef<absl::Status()> body) {
    ++calls_;
    const absl::Status status = body();
    last_call_end_ = Clock::now();
    --calls_;
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, kMaxStatusBytes))};
  }

  grpc::Status serve(BatchMethod method, grpc::ServerContext& context, BatchRpc& rpc) {
    // A write fails only when the call is cancelled, which the call notices for itself.
    ResultWriter results(*store_, counts_, [&](const v1::Results& message) { rpc.Write(message); });
    const BatchStream stream{.read = [&](v1::Batch& batch) { return rpc.Read(&batch); },
                             .results = results,
                             .is_cancelled = [&] { return context.IsCancelled(); }};
    return run_call([&] { return serve_batches(method, stream, *store_, scheduler_); });
  }

  absl::Status inspect(grpc::ServerContext& context, InspectRpc& rpc) {
    const absl::StatusOr<v1::InspectRequest> request = read_inspection(rpc);
    if (!request.ok()) return request.status();
    const auto text = scheduler_.inspect(*request, [&] { return !context.IsCancelled(); });
    if (!text.ok()) return text.status();

    const auto send = [&](std::string piece) {
      v1::InspectResponse response;
      response.set_text(std::move(piece));
      rpc.Write(response);
    };
    send(std::string(protocol::send_leading_pieces(*text, send)));
    return absl::OkStatus();
  }

  absl::Status get_stats(const v1::GetStatsRequest& request, v1::Stats& stats) const {
    if (absl::Status status = protocol::refuse_unknown_fields(request); !status.ok()) return status;
    const absl::StatusOr<cache::Title> title = cache::Title::parse(request.title());
    if (!title.ok()) return title.status();

    const cache::Store::Usage usage = store_->usage(*title);
    stats.set_title(title->name());
    stats.set_modules(usage.modules);
    stats.set_artifacts(usage.artifacts);
    stats.set_disk_bytes(usage.disk_bytes);
    stats.set_store_format(cache::Store::kFormat);
    stats.set_compiler(cache::compiler_identity().hex());

    const WorkerPool::Load load = scheduler_.load();
    stats.set_workers(workers_);
    stats.set_queued(load.queued);
    stats.set_running(load.running);

    stats.set_compiled(counts_[v1::OUTCOME_COMPILED]);
    stats.set_cached(counts_[v1::OUTCOME_CACHED]);
    stats.set_missing(counts_[v1::OUTCOME_MISSING]);
    stats.set_failed(counts_[v1::OUTCOME_UNSUPPORTED] + counts_[v1::OUTCOME_INVALID] +
                     counts_[v1::OUTCOME_LIMIT] + counts_[v1::OUTCOME_ERROR]);
    return absl::OkStatus();
  }

  const size_t workers_;
  const std::unique_ptr<cache::Store> store_;
  Scheduler scheduler_;
  OutcomeCounts counts_{};
  std::atomic<int> calls_ = 0;
  std::atomic<Clock::time_point> last_call_end_ = Clock::now();
};

void enable_standard_services() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's description in, for reflection to find.
  grpc::health::v1::HealthCheckRequest::descriptor();
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(std::unique_ptr<cache::Store> store, const DaemonOptions& options)
      : service_(std::move(store), options), address_(options.listen) {}

  ~GrpcDaemon() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status listen() {
    // Never undone: after a large write, gRPC's last shutdown waits ten seconds for its poller.
    grpc_init();
    enable_standard_services();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address_.uri(), grpc::InsecureServerCredentials(), &port);
    // Otherwise a second daemon on the port would silently take half of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (!server_) return absl::UnavailableError(absl::StrCat("cannot listen on ", address_.text()));
    address_ = address_.with_port(port);
    return absl::OkStatus();
  }

  protocol::Address address() const override { return address_; }
  Clock::duration idle_time() const override { return service_.idle_time(); }

 private:
  Service service_;
  protocol::Address address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::start(const DaemonOptions& options) {
  if (!options.listen.is_local()) {
    return absl::InvalidArgumentError(
        absl::StrCat("refusing to listen on ", options.listen.text(),
                     ": kilnd has no access control, so use unix:PATH or a loopback address"));
  }
  // gRPC would replace the socket, and leave its owner running with no clients.
  if (const std::optional<pid_t> owner = options.listen.find_listener()) {
    return absl::AlreadyExistsError(
        absl::StrCat("process ", *owner, " is already listening on ", options.listen.text()));
  }
  auto store = cache::Store::open(options.data_dir / "store");
  if (!store.ok()) return store.status();

  auto daemon = std::make_unique<GrpcDaemon>(*std::move(store), options);
  if (absl::Status status = daemon->listen(); !status.ok()) return status;
  return daemon;
}

}  // namespace kiln::server
