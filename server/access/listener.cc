#include "server/access/listener.h"

#include <absl/strings/str_replace.h>
#include <grpc/support/log.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>
#include <spdlog/spdlog.h>

#include "cache/file.h"

namespace kiln::server {
namespace {

using Credentials = std::shared_ptr<grpc::ServerCredentials>;

// A handler cannot ask for its method's name. An interceptor's factory is told it, on the thread
// that then runs the handler.
class MethodWatcher final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  static std::string_view method_of(const grpc::ServerContextBase& context) {
    return &context == last_context ? last_method : "";
  }

 private:
  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    last_context = call->server_context();
    last_method = call->method();
    return nullptr;
  }

  static inline thread_local const grpc::ServerContextBase* last_context = nullptr;
  static inline thread_local const char* last_method = nullptr;
};

// Anyone who reaches the port can cause a failed handshake, so those must not fill the log.
void log_for_grpc(gpr_log_func_args* line) {
  const bool is_error = line->severity == GPR_LOG_SEVERITY_ERROR &&
                        !std::string_view(line->message).starts_with("Handshake failed");
  spdlog::log(is_error ? spdlog::level::err : spdlog::level::debug, "gRPC: {}", line->message);
}

absl::StatusOr<Credentials> tls_credentials(const AccessOptions& options) {
  absl::Status status;
  const auto read = [&](const std::filesystem::path& path) {
    absl::StatusOr<std::string> text = cache::read_file(path);
    status.Update(cache::about(path, text.status()));
    return std::move(text).value_or("");
  };
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs = {
      {.private_key = read(options.key), .cert_chain = read(options.certificate)}};
  if (!options.client_authorities.empty()) {
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    tls.pem_root_certs = read(options.client_authorities);
  }
  if (!status.ok()) return status;
  return grpc::SslServerCredentials(tls);
}

std::string property_of(const grpc::ServerContext& context, const char* name) {
  const std::shared_ptr<const grpc::AuthContext> security = context.auth_context();
  const auto values =
      security ? security->FindPropertyValues(name) : std::vector<grpc::string_ref>();
  return values.empty() ? "" : std::string(values[0].data(), values[0].size());
}

Endpoint endpoint_of(const protocol::Address& address) {
  return {.ip = absl::StrReplaceAll(address.host(), {{"[", ""}, {"]", ""}}),
          .port = address.port()};
}

// From the likes of "ipv4:127.0.0.1:5000" and "ipv6:%5B::1%5D:5000".
Endpoint parse_peer(const std::string& uri) {
  const auto address = protocol::Address::parse(
      absl::StrReplaceAll(uri.substr(uri.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}}));
  return address.ok() ? endpoint_of(*address) : Endpoint();
}

}  // namespace

absl::Status Listener::add_to(grpc::ServerBuilder& builder, const AccessOptions& options,
                              const std::filesystem::path& data_dir) {
  gpr_set_log_function(log_for_grpc);
  const absl::StatusOr<Credentials> credentials = has_tls(options) && !address_.is_unix()
                                                      ? tls_credentials(options)
                                                      : grpc::InsecureServerCredentials();
  if (!credentials.ok()) return credentials.status();
  builder.AddListeningPort(address_.uri(), *credentials, &port_);

  // A folder whose path is too long for a socket goes without.
  const auto owners = protocol::Address::parse("unix:" + (data_dir / "admin.sock").string());
  if (owners.ok() && (!address_.is_unix() || options.requires_tokens) &&
      owners->text() != address_.text()) {
    // These put nothing on the wire, but mark the socket's calls.
    builder.AddListeningPort(owners->uri(), grpc::experimental::LocalServerCredentials(UDS));
  }

  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> watchers;
  watchers.push_back(std::make_unique<MethodWatcher>());
  builder.experimental().SetInterceptorCreators(std::move(watchers));
  return absl::OkStatus();
}

std::string_view Listener::method_of(const grpc::ServerContext& context) {
  return MethodWatcher::method_of(context);
}

Visitor Listener::visitor_of(const grpc::ServerContext& context) const {
  Visitor visitor;
  const auto& headers = context.client_metadata();
  if (const auto header = headers.find("authorization"); header != headers.end()) {
    visitor.authorization.assign(header->second.data(), header->second.size());
  }
  if (property_of(context, GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME) == "local") {
    visitor.door = Visitor::Door::kOwnersSocket;
  } else if (address_.is_unix()) {
    visitor.door = Visitor::Door::kUnixSocket;
  } else {
    visitor.remote = parse_peer(context.peer());
    visitor.local = endpoint_of(address());
    if (visitor.local.ip == "localhost") {
      visitor.local.ip = visitor.remote.ip == "::1" ? "::1" : "127.0.0.1";
    }
    visitor.certificate = property_of(context, GRPC_X509_CN_PROPERTY_NAME);
  }
  return visitor;
}

}  // namespace kiln::server
