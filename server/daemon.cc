// Puts the daemon together, and runs its gRPC server.

#include "server/daemon.h"

#include <absl/strings/str_cat.h>
#include <grpc/grpc.h>
#include <grpc/health/v1/health.pb.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "server/calls.h"

namespace kiln::server {
namespace {

using Clock = std::chrono::steady_clock;

void enable_standard_services() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // Links the health service's description in, for reflection to find.
  grpc::health::v1::HealthCheckRequest::descriptor();
}

class GrpcDaemon final : public Daemon {
 public:
  GrpcDaemon(std::unique_ptr<cache::Store> store, std::unique_ptr<KeyRing> keys,
             const DaemonOptions& options)
      : store_(std::move(store)),
        keys_(std::move(keys)),
        scheduler_(*store_, options.workers, options.worker),
        catalogue_(*store_),
        calls_(*store_),
        address_(options.listen) {
    const Parts parts{calls_, *store_, scheduler_, catalogue_, *keys_, activity_};
    services_.push_back(make_compile_service(parts, options.workers));
    services_.push_back(make_admin_service(parts, options.max_bytes));
    services_.push_back(make_device_service(parts));
    services_.push_back(make_explain_service(parts));
    services_.push_back(make_release_service(parts));
  }

  ~GrpcDaemon() override {
    store_->database().interrupt();
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status listen(const std::filesystem::path& data_dir) {
    // Never undone: after a large write, gRPC's last shutdown waits ten seconds for its poller.
    grpc_init();
    enable_standard_services();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(address_.uri(), grpc::InsecureServerCredentials(), &port);
    // A folder whose path is too long for a socket goes without.
    const auto admin = protocol::Address::parse("unix:" + (data_dir / "admin.sock").string());
    if (!address_.text().starts_with("unix:") && admin.ok()) {
      builder.AddListeningPort(admin->uri(), grpc::InsecureServerCredentials());
    }
    // Otherwise a second daemon on the port would silently take half of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    for (const auto& service : services_) builder.RegisterService(service.get());
    server_ = builder.BuildAndStart();
    if (!server_) return absl::UnavailableError(absl::StrCat("cannot listen on ", address_.text()));
    address_ = address_.with_port(port);
    return absl::OkStatus();
  }

  protocol::Address address() const override { return address_; }
  Clock::duration idle_time() const override { return calls_.idle_time(); }

 private:
  const std::unique_ptr<cache::Store> store_;
  const std::unique_ptr<KeyRing> keys_;
  Scheduler scheduler_;
  Catalogue catalogue_;
  ActivityLog activity_;
  Calls calls_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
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
  // After the store, whose lock keeps a second daemon from making keys too.
  auto keys = KeyRing::open(options.data_dir / "signing-keys");
  if (!keys.ok()) return keys.status();

  auto daemon = std::make_unique<GrpcDaemon>(*std::move(store), *std::move(keys), options);
  if (absl::Status status = daemon->listen(options.data_dir); !status.ok()) return status;
  return daemon;
}

}  // namespace kiln::server
