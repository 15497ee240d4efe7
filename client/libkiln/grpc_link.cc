// A Link on gRPC's C core, which unlike its C++ library needs no protobuf.

#include <absl/cleanup/cleanup.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <grpc/support/time.h>

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "client/libkiln/link.h"

namespace kiln::library {
namespace {

using Channel = std::shared_ptr<grpc_channel>;

std::string_view view_of(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

grpc_arg integer_argument(const char* key, int value) {
  return {.type = GRPC_ARG_INTEGER, .key = const_cast<char*>(key), .value = {.integer = value}};
}

class Call {
 public:
  Call(grpc_channel* channel, const char* method, Deadline deadline) {
    const std::chrono::nanoseconds left = deadline - Deadline::clock::now();
    const gpr_timespec end =
        gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_nanos(left.count(), GPR_TIMESPAN));
    call_ = grpc_channel_create_call(channel, nullptr, GRPC_PROPAGATE_DEFAULTS, queue_,
                                     grpc_slice_from_static_string(method), nullptr, end, nullptr);
  }
  Call(const Call&) = delete;
  // This also cancels a call that has not finished.
  ~Call() {
    grpc_call_unref(call_);
    grpc_metadata_array_destroy(&headers_);
    grpc_metadata_array_destroy(&trailers_);
    grpc_completion_queue_shutdown(queue_);
    grpc_completion_queue_destroy(queue_);
  }

  // `authorization` outlives the call, and may be empty.
  void send(std::string_view request, const std::string& authorization) {
    grpc_metadata header{.key = grpc_slice_from_static_string("authorization"),
                         .value = grpc_slice_from_static_string(authorization.c_str())};
    const size_t header_count = authorization.empty() ? 0 : 1;
    grpc_slice bytes = grpc_slice_from_copied_buffer(request.data(), request.size());
    grpc_byte_buffer* const message = grpc_raw_byte_buffer_create(&bytes, 1);
    run(std::array{grpc_op{.op = GRPC_OP_SEND_INITIAL_METADATA,
                           .data = {.send_initial_metadata = {header_count, &header}}},
                   grpc_op{.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {message}}},
                   grpc_op{.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
                   grpc_op{.op = GRPC_OP_RECV_INITIAL_METADATA,
                           .data = {.recv_initial_metadata = {&headers_}}}});
    grpc_byte_buffer_destroy(message);
    grpc_slice_unref(bytes);
  }

  // Nothing at the end of the answer, however it ended.
  std::optional<std::string> receive() {
    grpc_byte_buffer* message = nullptr;
    run(std::array{grpc_op{.op = GRPC_OP_RECV_MESSAGE, .data = {.recv_message = {&message}}}});
    if (message == nullptr) return std::nullopt;
    const absl::Cleanup destroy = [&] { grpc_byte_buffer_destroy(message); };
    grpc_byte_buffer_reader reader;
    if (grpc_byte_buffer_reader_init(&reader, message) == 0) return std::nullopt;
    const grpc_slice bytes = grpc_byte_buffer_reader_readall(&reader);
    grpc_byte_buffer_reader_destroy(&reader);
    const absl::Cleanup unref = [&] { grpc_slice_unref(bytes); };
    return std::string(view_of(bytes));
  }

  absl::Status finish() {
    grpc_status_code code = GRPC_STATUS_UNKNOWN;
    grpc_slice details = grpc_empty_slice();
    run(std::array{grpc_op{.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
                           .data = {.recv_status_on_client = {&trailers_, &code, &details}}}});
    const absl::Cleanup unref = [&] { grpc_slice_unref(details); };
    return {static_cast<absl::StatusCode>(code), std::string(view_of(details))};
  }

 private:
  // The call's deadline ends the wait, and `finish` tells of any failure.
  void run(std::span<const grpc_op> ops) {
    if (grpc_call_start_batch(call_, ops.data(), ops.size(), this, nullptr) != GRPC_CALL_OK) return;
    grpc_completion_queue_pluck(queue_, this, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
  }

  grpc_completion_queue* const queue_ = grpc_completion_queue_create_for_pluck(nullptr);
  grpc_call* call_ = nullptr;
  grpc_metadata_array headers_{};
  grpc_metadata_array trailers_{};
};

class GrpcLink final : public Link {
 public:
  explicit GrpcLink(const LinkAddress& address)
      : uri_(address.uri),
        is_local_(address.is_local),
        uses_tls_(address.uses_tls),
        credentials_(address.credentials),
        authorization_(client::authorization_of(credentials_)) {
    // Never undone: gRPC's last shutdown can wait ten seconds for its poller.
    grpc_init();
    // It would print each failed handshake, which the call's own error tells of.
    if (uses_tls_) gpr_set_log_function([](gpr_log_func_args*) {});
  }

  absl::Status call(const char* method, std::string_view request, Deadline deadline,
                    absl::FunctionRef<absl::Status(std::string_view)> take) override {
    const Channel channel = working_channel();
    Call rpc(channel.get(), method, deadline);
    rpc.send(request, authorization_);
    while (const std::optional<std::string> message = rpc.receive()) {
      if (absl::Status status = take(*message); !status.ok()) return status;
    }
    return rpc.finish();
  }

 private:
  // One that has failed would back off for minutes, and connect again only while a call polls it.
  Channel working_channel() {
    const std::lock_guard lock(mutex_);
    if (channel_ && grpc_channel_check_connectivity_state(channel_.get(), /*try_to_connect=*/0) !=
                        GRPC_CHANNEL_TRANSIENT_FAILURE) {
      return channel_;
    }
    std::array arguments = {integer_argument(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
                            integer_argument(GRPC_ARG_ENABLE_HTTP_PROXY, is_local_ ? 0 : 1)};
    const grpc_channel_args list{arguments.size(), arguments.data()};
    grpc_channel_credentials* const credentials = make_credentials();
    channel_ = Channel(grpc_channel_create(uri_.c_str(), credentials, &list), grpc_channel_destroy);
    grpc_channel_credentials_release(credentials);
    return channel_;
  }

  grpc_channel_credentials* make_credentials() const {
    if (!uses_tls_) return grpc_insecure_credentials_create();
    grpc_ssl_pem_key_cert_pair identity{credentials_.key.c_str(), credentials_.certificate.c_str()};
    return grpc_ssl_credentials_create(
        credentials_.authorities.empty() ? nullptr : credentials_.authorities.c_str(),
        credentials_.certificate.empty() ? nullptr : &identity, nullptr, nullptr);
  }

  const std::string uri_;
  const bool is_local_;
  const bool uses_tls_;
  const client::Credentials credentials_;
  const std::string authorization_;
  std::mutex mutex_;
  Channel channel_;
};

}  // namespace

Link* kiln_new_link(const LinkAddress& address) { return new GrpcLink(address); }

}  // namespace kiln::library
