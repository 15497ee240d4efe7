// Where a gRPC server listens, and what it learns there of each call.

#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <string_view>

#include "proto/address.h"
#include "server/access/options.h"
#include "server/access/visitor.h"

namespace grpc {
class ServerBuilder;
class ServerContext;
}  // namespace grpc

namespace kiln::server {

class Listener {
 public:
  explicit Listener(protocol::Address address) : address_(std::move(address)) {}

  // Adds the address, with TLS if the resolved options have it, and the owner's socket.
  absl::Status add_to(grpc::ServerBuilder& builder, const AccessOptions& options,
                      const std::filesystem::path& data_dir);
  // Once the server has started, it has the port that the system chose.
  protocol::Address address() const { return address_.with_port(port_); }

  // For the thread that serves the call. The method is as in "/kiln.v1.Kiln/Compile".
  static std::string_view method_of(const grpc::ServerContext& context);
  Visitor visitor_of(const grpc::ServerContext& context) const;

 private:
  const protocol::Address address_;
  int port_ = 0;
};

}  // namespace kiln::server
