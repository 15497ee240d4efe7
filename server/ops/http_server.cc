#include "server/ops/http_server.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <httplib.h>

#include <future>

namespace kiln::ops {
namespace {

// A connection has a thread to itself, so it serves one request and may not idle for long.
constexpr size_t kThreads = 32;
constexpr time_t kIdleSeconds = 2;

// The library would keep headers of any length. Every port beyond loopback has TLS, which reports
// each record.
void hang_up_on_long_requests(SSL_CTX& tls) {
  constexpr uint64_t kMaxRequestBytes = 128 << 10;
  SSL_CTX_set_msg_callback(&tls, [](int, int, int, const void*, size_t, SSL* peer, void*) {
    if (BIO_number_read(SSL_get_rbio(peer)) > kMaxRequestBytes) {
      shutdown(SSL_get_fd(peer), SHUT_RDWR);
    }
  });
}

std::unique_ptr<httplib::Server> make_server(const server::AccessOptions& access) {
  if (!has_tls(access)) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&](SSL_CTX& tls) {
    hang_up_on_long_requests(tls);
    const char* const authorities = access.client_authorities.c_str();
    if (!access.client_authorities.empty()) {
      // A probe of health has no certificate, so each route decides whether it needs one.
      SSL_CTX_set_verify(&tls, SSL_VERIFY_PEER, nullptr);
      SSL_CTX_set_client_CA_list(&tls, SSL_load_client_CA_file(authorities));
      // Without one, OpenSSL refuses to resume a session that had a certificate.
      constexpr unsigned char kSessionContext[] = "kilnd";
      SSL_CTX_set_session_id_context(&tls, kSessionContext, sizeof kSessionContext);
      if (SSL_CTX_load_verify_locations(&tls, authorities, nullptr) != 1) return false;
    }
    return SSL_CTX_set_min_proto_version(&tls, TLS1_2_VERSION) == 1 &&
           SSL_CTX_use_certificate_chain_file(&tls, access.certificate.c_str()) == 1 &&
           SSL_CTX_use_PrivateKey_file(&tls, access.key.c_str(), SSL_FILETYPE_PEM) == 1;
  });
}

// The library would go on to cut ranges out of the answer, and to compress it with Brotli at its
// slowest, which takes seconds for a long disassembly. It has no setting for either.
void decline_ranges_and_brotli(httplib::Request& request) {
  request.ranges.clear();
  const bool takes_gzip =
      request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  request.headers.erase("Accept-Encoding");
  if (takes_gzip) request.headers.emplace("Accept-Encoding", "gzip");
}

class LibraryServer final : public HttpServer {
 public:
  LibraryServer(protocol::Address address, const server::AccessOptions& access, Handler handler)
      : address_(std::move(address)),
        has_tls_(has_tls(access)),
        asks_for_certificates_(!access.client_authorities.empty()),
        handler_(std::move(handler)),
        server_(make_server(access)) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    server_->set_keep_alive_max_count(1).set_keep_alive_timeout(kIdleSeconds);
    server_->set_read_timeout(kIdleSeconds).set_tcp_nodelay(true);
    // The default is SO_REUSEPORT, with which a second daemon would take half of the requests.
    server_->set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
      socket_ = socket;
    });
    // Before routing, so that no body is ever read.
    server_->set_pre_routing_handler([this](const auto& request, httplib::Response& response) {
      decline_ranges_and_brotli(const_cast<httplib::Request&>(request));
      answer(request, response);
      return httplib::Server::HandlerResponse::Handled;
    });
  }

  ~LibraryServer() override { server_->stop(); }

  absl::Status listen() {
    if (!server_->is_valid()) return absl::InvalidArgumentError("cannot set up TLS for HTTP");
    const std::string host(absl::StripSuffix(absl::StripPrefix(address_.host(), "["), "]"));
    int port = address_.port();
    if (port == 0) {
      port = server_->bind_to_any_port(host);
    } else if (!server_->bind_to_port(host, port)) {
      port = -1;
    }
    // The library's backlog is 5, which one page's requests would overflow.
    if (port < 0 || ::listen(socket_, SOMAXCONN) != 0) {
      return absl::UnavailableError(absl::StrCat("cannot listen for HTTP on ", address_.text()));
    }
    address_ = address_.with_port(port);
    accepting_ = std::async(std::launch::async, [this] { server_->listen_after_bind(); });
    // Until it runs, it would not hear a `stop`.
    while (!server_->is_running() &&
           accepting_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
    return absl::OkStatus();
  }

  std::string url() const override { return (has_tls_ ? "https://" : "http://") + address_.text(); }

 private:
  void answer(const httplib::Request& given, httplib::Response& response) const {
    const HttpResponse answer = handler_(
        {.method = given.method,
         .path = given.path,
         .parameters = {given.params.begin(), given.params.end()},
         .visitor = {.remote = {given.remote_addr, static_cast<uint16_t>(given.remote_port)},
                     .local = {given.local_addr, static_cast<uint16_t>(given.local_port)},
                     .authorization = given.get_header_value("Authorization"),
                     .host = given.get_header_value("Host")},
         .lacks_certificate =
             asks_for_certificates_ && SSL_get0_peer_certificate(given.ssl) == nullptr});
    response.status = answer.status;
    response.headers.insert(answer.headers.begin(), answer.headers.end());
    response.set_content(answer.body, answer.type);
  }

  protocol::Address address_;
  const bool has_tls_;
  const bool asks_for_certificates_;
  const Handler handler_;
  const std::unique_ptr<httplib::Server> server_;
  socket_t socket_ = -1;
  std::future<void> accepting_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::start(const protocol::Address& address,
                                                              const server::AccessOptions& access,
                                                              Handler handler) {
  if (address.host().empty()) {
    return absl::InvalidArgumentError(absl::StrCat("HTTP needs HOST:PORT, not ", address.text()));
  }
  if (absl::Status status = server::check_exposure(address, access); !status.ok()) return status;
  auto server = std::make_unique<LibraryServer>(address, access, std::move(handler));
  if (absl::Status status = server->listen(); !status.ok()) return status;
  return server;
}

}  // namespace kiln::ops
