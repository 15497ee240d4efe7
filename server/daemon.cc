// Puts the daemon together, and runs its gRPC server.

#include "server/daemon.h"

#include <absl/strings/str_cat.h>
#include <grpc/grpc.h>
#include <grpc/health/v1/health.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <future>

#include "server/access/hang_up.h"
#include "server/calls.h"
#include "server/cluster/backing.h"
#include "server/mesa/farm.h"
#include "server/mesa/replayer.h"
#include "server/ops/monitor.h"
#include "server/ops/recorder.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;

// From the end of a call's work until its last bytes have left.
constexpr std::chrono::milliseconds kTimeToSendAnswers(500);

void enable_standard_services() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's description in, for reflection to find.
  grpc::health::v1::HealthCheckRequest::descriptor();
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(std::unique_ptr<Backing> backing, std::unique_ptr<Guard> guard,
             const DaemonOptions& options)
      : backing_(std::move(backing)),
        guard_(std::move(guard)),
        store_(backing_->store()),
        recorder_(options.http ? std::make_unique<ops::Recorder>(store_, backing_->ledger())
                               : nullptr),
        replayer_(options.mesa, options.worker, options.data_dir / "scratch"),
        scheduler_(store_, {.workers = options.workers,
                            .worker = options.worker,
                            .events = events_,
                            .queue = backing_->queue(),
                            .run_task = std::bind_front(&Replayer::run, &replayer_)}),
        catalogue_(store_),
        mesa_(options.mesa, store_, scheduler_, catalogue_, replayer_.shelf(), events_),
        listener_(options.listen),
        stalls_(store_.uses(), options.stall_time),
        calls_(stalls_, *guard_, listener_, events_) {
    const Parts parts{calls_,     *guard_,          events_,   store_, scheduler_,
                      catalogue_, backing_->keys(), activity_, mesa_};
    services_.push_back(make_compile_service(parts));
    services_.push_back(make_access_service(parts));
    services_.push_back(make_admin_service(parts, options.max_bytes));
    services_.push_back(make_device_service(parts));
    services_.push_back(make_explain_service(parts));
    services_.push_back(make_mesa_service(parts));
    services_.push_back(make_release_service(parts));
  }

  ~GrpcDaemon() override {
    store_.database().interrupt();
    if (!server_) return;
    if (shutdown_.valid()) {
      grpc_server_cancel_all_calls(server_->c_server());
    } else {
      shutdown_ = std::async(std::launch::async,
                             [this] { server_->Shutdown(std::chrono::system_clock::now()); });
    }
    while (shutdown_.wait_for(kTimeToSendAnswers) != std::future_status::ready)
      hang_up_on_clients(listener_.address().port());
  }

  absl::Status listen(const std::filesystem::path& data_dir) {
    // Never undone: after a large write, gRPC's last shutdown waits ten seconds for its poller.
    grpc_init();
    enable_standard_services();
    grpc::ServerBuilder builder;
    absl::Status status = listener_.add_to(builder, guard_->options(), data_dir);
    if (!status.ok()) return status;
    // Otherwise a second daemon on the port would silently take half of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    if (!server_)
      return absl::UnavailableError(absl::StrCat("cannot listen on ", address().text()));
    return absl::OkStatus();
  }

  absl::Status serve_http(const protocol::Address& address, uint64_t max_bytes) {
    auto monitor = ops::Monitor::start(address, *recorder_,
                                       {.store = store_,
                                        .catalogue = catalogue_,
                                        .scheduler = scheduler_,
                                        .guard = *guard_,
                                        .max_bytes = max_bytes,
                                        .check_ready = [this] { return backing_->check(); }});
    if (!monitor.ok()) return monitor.status();
    monitor_ = *std::move(monitor);
    return absl::OkStatus();
  }

  protocol::Address address() const override { return listener_.address(); }
  Clock::duration idle_time() const override { return calls_.idle_time(); }

  void begin_draining() override {
    if (monitor_) monitor_->begin_draining();
    server_->GetHealthCheckService()->Shutdown();
    shutdown_ = std::async(std::launch::async, [this] { server_->Shutdown(); });
  }

  bool continue_draining() override {
    // gRPC alone would also wait for idle clients to acknowledge, which may take them 20 seconds.
    if (shutdown_.wait_for(Clock::duration::zero()) != std::future_status::ready &&
        calls_.idle_time() <= kTimeToSendAnswers) {
      return true;
    }
    // Only now, as this may be the one node that can do the jobs of its own calls.
    scheduler_.begin_draining();
    return !scheduler_.is_drained();
  }

 private:
  const std::unique_ptr<Backing> backing_;
  const std::unique_ptr<Guard> guard_;
  cache::Store& store_;
  // Only if there is an HTTP port to show what it records.
  const std::unique_ptr<ops::Recorder> recorder_;
  ops::Events unheard_;
  ops::Events& events_ = recorder_ ? *recorder_ : unheard_;
  Replayer replayer_;
  Scheduler scheduler_;
  Catalogue catalogue_;
  MesaFarm mesa_;
  ActivityLog activity_{backing_->ledger()};
  Listener listener_;
  StallWatch stalls_;
  Calls calls_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
  std::future<void> shutdown_;
  std::unique_ptr<ops::Monitor> monitor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::start(const DaemonOptions& options) {
  const absl::StatusOr<AccessOptions> access = resolve(options.access);
  if (!access.ok()) return access.status();
  if (absl::Status status = check_exposure(options.listen, *access); !status.ok()) return status;
  // gRPC would replace the socket, and leave its owner running with no clients.
  if (const std::optional<pid_t> owner = options.listen.find_listener()) {
    return absl::AlreadyExistsError(
        absl::StrCat("process ", *owner, " is already listening on ", options.listen.text()));
  }
  auto backing = Backing::open(options.data_dir, options.cluster);
  if (!backing.ok()) return backing.status();
  auto guard = Guard::open(*access, (*backing)->ledger());
  if (!guard.ok()) return guard.status();

  auto daemon = std::make_unique<GrpcDaemon>(*std::move(backing), *std::move(guard), options);
  absl::Status status = daemon->listen(options.data_dir);
  if (status.ok() && options.http) status = daemon->serve_http(*options.http, options.max_bytes);
  if (!status.ok()) return status;
  return daemon;
}

}  // namespace kiln::server
