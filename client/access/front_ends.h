// The channel to a service that may have several addresses, with TLS and the token on it.

#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <mutex>
#include <vector>

#include "client/access/credentials.h"

namespace kiln::client {

// For any number of threads. It keeps to one address until that fails.
class FrontEnds {
 public:
  struct Setup {
    // At least one.
    std::vector<protocol::Address> addresses;
    Credentials credentials;
    // For each to connect.
    std::chrono::milliseconds time_limit;
    // For errors. Default: the address.
    std::string name;
  };

  struct Route {
    std::shared_ptr<grpc::Channel> channel;
    size_t address = 0;
  };

  explicit FrontEnds(Setup setup) : setup_(std::move(setup)) {}

  // These go round each call.
  Route begin(grpc::ClientContext& context);
  absl::Status end(const Route& route, const grpc::Status& status);

 private:
  Route connect() const;

  const Setup setup_;
  std::mutex mutex_;
  // With no channel, it is where to try first.
  Route current_;
};

}  // namespace kiln::client
