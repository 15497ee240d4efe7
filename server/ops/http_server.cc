#include "server/ops/http_server.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <httplib.h>
#include <openssl/ssl.h>

#include "cache/owned.h"
#include "server/ops/connections.h"

namespace kiln::ops {
namespace {

bool set_up_tls(SSL_CTX& tls, const server::AccessOptions& access) {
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

// The library reads a request from this and writes its answer here, so it waits for no client.
class Exchange final : public httplib::Stream {
 public:
  explicit Exchange(std::string_view request) : unread_(request) {}

  std::string take_answer() { return std::move(answer_); }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* bytes, size_t size) override {
    const size_t count = unread_.copy(bytes, size);
    unread_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, size_t size) override {
    answer_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

 private:
  std::string_view unread_;
  std::string answer_;
};

// The library's server, for one request and with no socket.
class Responder final : httplib::Server {
 public:
  static std::string answer(std::string_view head, const Handler& respond) {
    Responder responder;
    // Before routing, so that no body is looked for.
    responder.set_pre_routing_handler([&](const auto& request, httplib::Response& response) {
      respond(request, response);
      return HandlerResponse::Handled;
    });
    Exchange exchange(head);
    responder.process(exchange);
    return exchange.take_answer();
  }

 private:
  void process(auto& exchange) {
    bool is_closed = false;
    // Later versions of the library are also told the addresses.
    if constexpr (requires { this->process_request(exchange, true, is_closed, nullptr); }) {
      process_request(exchange, true, is_closed, decline_ranges_and_brotli);
    } else {
      process_request(exchange, "", 0, "", 0, true, is_closed, decline_ranges_and_brotli);
    }
  }
};

// Gives `address` the port that the system chose, if it asks for port 0.
absl::StatusOr<cache::Descriptor> listen_on(protocol::Address& address) {
  httplib::Server binder;
  socket_t bound = INVALID_SOCKET;
  // The default is SO_REUSEPORT, with which a second daemon would take half of the requests.
  binder.set_tcp_nodelay(true).set_socket_options([&](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    bound = socket;
  });
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.host(), "["), "]"));
  int port = address.port();
  if (port == 0) {
    port = binder.bind_to_any_port(host);
  } else if (!binder.bind_to_port(host, port)) {
    port = -1;
  }
  // The library's backlog is 5, which one page's requests would overflow.
  if (port < 0 || listen(bound, SOMAXCONN) != 0) {
    return absl::UnavailableError(absl::StrCat("cannot listen for HTTP on ", address.text()));
  }
  address = address.with_port(port);
  return cache::Descriptor(bound);
}

class Port final : public HttpServer {
 public:
  Port(protocol::Address address, Handler handler)
      : address_(std::move(address)), handler_(std::move(handler)) {}

  absl::Status open(const server::AccessOptions& access) {
    asks_for_certificates_ = !access.client_authorities.empty();
    if (has_tls(access)) {
      tls_.reset(SSL_CTX_new(TLS_server_method()));
      if (!tls_ || !set_up_tls(*tls_, access))
        return absl::InvalidArgumentError("cannot set up TLS for HTTP");
    }
    absl::StatusOr<cache::Descriptor> socket = listen_on(address_);
    if (!socket.ok()) return socket.status();
    connections_.emplace(*std::move(socket), tls_.get(), [this](const Arrival& arrival) {
      return Responder::answer(arrival.head,
                               std::bind_front(&Port::respond, this, std::cref(arrival)));
    });
    return absl::OkStatus();
  }

  std::string url() const override { return (tls_ ? "https://" : "http://") + address_.text(); }

 private:
  void respond(const Arrival& arrival, const httplib::Request& given,
               httplib::Response& response) const {
    const HttpResponse answer =
        handler_({.method = given.method,
                  .path = given.path,
                  .parameters = {given.params.begin(), given.params.end()},
                  .visitor = {.remote = arrival.remote,
                              .local = arrival.local,
                              .authorization = given.get_header_value("Authorization"),
                              .host = given.get_header_value("Host")},
                  .lacks_certificate = asks_for_certificates_ && !arrival.has_certificate});
    response.status = answer.status;
    response.headers.insert(answer.headers.begin(), answer.headers.end());
    response.set_content(answer.body, answer.type);
  }

  protocol::Address address_;
  const Handler handler_;
  bool asks_for_certificates_ = false;
  cache::Owned<SSL_CTX, SSL_CTX_free> tls_;
  std::optional<Connections> connections_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::start(const protocol::Address& address,
                                                              const server::AccessOptions& access,
                                                              Handler handler) {
  if (address.host().empty()) {
    return absl::InvalidArgumentError(absl::StrCat("HTTP needs HOST:PORT, not ", address.text()));
  }
  if (absl::Status status = server::check_exposure(address, access); !status.ok()) return status;
  auto port = std::make_unique<Port>(address, std::move(handler));
  if (absl::Status status = port->open(access); !status.ok()) return status;
  return port;
}

}  // namespace kiln::ops
