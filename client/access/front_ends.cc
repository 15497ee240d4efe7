#include "client/access/front_ends.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "proto/outage.h"

namespace kiln::client {
namespace {

std::shared_ptr<grpc::Channel> make_channel(const protocol::Address& address,
                                            const FrontEnds::Setup& setup) {
  // Never undone: after a large write, gRPC's last shutdown waits ten seconds for its poller.
  grpc_init();
  grpc::ChannelArguments arguments;
  // A proxy in the environment is meant for the outside world, not for a daemon on this machine.
  if (address.is_local()) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Retries would keep a copy of all that is sent.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Despite its name, this is the time that an attempt to connect is given.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, static_cast<int>(setup.time_limit.count()));
  // Notices a link that has died in the middle of a call. Servers allow a ping in five minutes.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 310'000);
  // A new channel must not inherit a failed one's wait.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);

  const Credentials& own = setup.credentials;
  const auto security = uses_tls(address, own)
                            ? grpc::SslCredentials({.pem_root_certs = own.authorities,
                                                    .pem_private_key = own.key,
                                                    .pem_cert_chain = own.certificate})
                            : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(address.uri(), security, arguments);
}

bool connects(grpc::Channel& channel, std::chrono::milliseconds time_limit) {
  const auto deadline = std::chrono::system_clock::now() + time_limit;
  for (;;) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return true;
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || !channel.WaitForStateChange(state, deadline)) {
      return false;
    }
  }
}

// When the two ends disagree about TLS, gRPC tells only that the connection broke.
const char* advise(const protocol::Address& address, const Credentials& credentials,
                   const std::string& failure) {
  const bool was_dropped =
      absl::StrContains(failure, "failed to connect") &&
      (absl::StrContains(failure, "Socket closed") || absl::StrContains(failure, "reset by peer") ||
       absl::StrContains(failure, "Broken pipe") || absl::StrContains(failure, "andshake"));
  if (address.is_unix() || !was_dropped) return "";
  if (!uses_tls(address, credentials)) return "; if it uses TLS, give KILN_CREDENTIALS";
  if (credentials.authorities.empty()) {
    return "; if its certificate is from `kiln secure`, give KILN_CREDENTIALS";
  }
  return "; check that it uses TLS, that ca.crt is its authority's, and whether it wants a "
         "certificate from `kiln certify`";
}

}  // namespace

FrontEnds::Route FrontEnds::begin(grpc::ClientContext& context) {
  if (const std::string value = authorization_of(setup_.credentials); !value.empty()) {
    context.AddMetadata("authorization", value);
  }
  const std::lock_guard lock(mutex_);
  if (!current_.channel) current_ = connect();
  return current_;
}

// The last is taken untried, so that the call itself fails with the cause.
FrontEnds::Route FrontEnds::connect() const {
  const size_t count = setup_.addresses.size();
  for (size_t tried = 0;; ++tried) {
    const size_t index = (current_.address + tried) % count;
    Route route{.channel = make_channel(setup_.addresses[index], setup_), .address = index};
    if (tried + 1 == count || connects(*route.channel, setup_.time_limit)) return route;
  }
}

absl::Status FrontEnds::end(const Route& route, const grpc::Status& status) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kCancelled) {
    return {code, status.error_message()};
  }
  const std::lock_guard lock(mutex_);
  if (current_.channel == route.channel) {
    current_ = {.address = (route.address + 1) % setup_.addresses.size()};
  }
  // The daemon did answer, about its bucket or NATS.
  if (status.error_message().ends_with(protocol::kTryAgain)) return {code, status.error_message()};
  const protocol::Address& address = setup_.addresses[route.address];
  return absl::UnavailableError(absl::StrCat(
      "no answer from kilnd at ", setup_.name.empty() ? address.text() : setup_.name, ": ",
      status.error_message(), advise(address, setup_.credentials, status.error_message())));
}

}  // namespace kiln::client
