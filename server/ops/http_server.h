// An HTTP port, with cpp-httplib out of sight.

#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "proto/address.h"
#include "server/access/options.h"
#include "server/access/visitor.h"

namespace kiln::ops {

struct HttpRequest {
  std::string method;
  std::string path;
  // Of two with one name, the first.
  std::map<std::string, std::string> parameters;
  server::Visitor visitor;
  // The port asks for certificates, and the client showed none. A bad one never gets this far.
  bool lacks_certificate = false;
};

struct HttpResponse {
  int status = 200;
  std::string type;
  std::string body;
  std::map<std::string, std::string> headers;
};

// Serves until it is destroyed, which waits for the requests in hand.
class HttpServer {
 public:
  // Called from many threads.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // With TLS if the resolved options have it.
  static absl::StatusOr<std::unique_ptr<HttpServer>> start(const protocol::Address& address,
                                                           const server::AccessOptions& access,
                                                           Handler handler);
  virtual ~HttpServer() = default;

  // With the port that the system chose, if asked for port 0.
  virtual std::string url() const = 0;
};

}  // namespace kiln::ops
