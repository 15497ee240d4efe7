// `kiln driver-build`: one build for the OpenCL driver, as client/opencl/build.h describes it.

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cache/file.h"
#include "client/cli/commands.h"
#include "client/kernel_info.h"
#include "client/opencl/build.h"
#include "compiler_core/opencl_c/options.h"
#include "compiler_core/support/archive.h"
#include "compiler_core/support/status.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

using opencl::BuildOutcome;
using opencl::BuildReply;
using opencl::BuildRequest;

// The user's program is waiting, and may have another device to turn to.
constexpr std::chrono::milliseconds kConnectTimeLimit(1000);

BuildReply fail(BuildOutcome outcome, const absl::Status& cause) {
  return {.outcome = outcome, .log = "error: " + std::string(cause.message()) + "\n"};
}

absl::StatusOr<BuildRequest> read_request() {
  const absl::StatusOr<std::string> bytes = cache::Descriptor(dup(STDIN_FILENO)).read();
  if (!bytes.ok()) return bytes.status();
  return catch_refusal([&] { return ArchiveReader(*bytes, "the request").read<BuildRequest>(); });
}

absl::Status check_options(const BuildRequest& request) {
  return catch_refusal([&] {
    if (opencl_c::parse_options(request.options).create_library && request.modules.empty()) {
      refuse_invalid("the build option '-create-library' is only for a link");
    }
  });
}

v1::Program make_program(const BuildRequest& request, const client::Order& order) {
  v1::Program program;
  program.set_options(order.build_options + (order.build_options.empty() ? "" : " ") +
                      request.options);
  program.set_stop_at_module(request.product != opencl::Product::kExecutable);
  program.mutable_modules()->Add(request.modules.begin(), request.modules.end());
  if (request.modules.empty()) program.add_sources()->set_text(request.source);
  for (const opencl::Header& header : request.headers) {
    *program.add_headers() = client::to_file(header);
  }
  return program;
}

absl::StatusOr<client::Order> order_for(const DaemonFlags& daemon, const BuildRequest& request) {
  absl::StatusOr<client::Order> order =
      make_order(daemon, {.targets = {request.target},
                          .entry = request.kernel,
                          .workgroup_size = request.workgroup_size});
  if (!order.ok()) return order;
  order->batch.set_priority(v1::PRIORITY_WAITING);
  order->batch.set_want_binary(true);
  order->batch.set_want_module(true);
  for (const opencl::SpecConstant& given : request.constants) {
    v1::Constant& constant = *order->selection.add_constants();
    constant.set_id(given.id);
    constant.set_bits(given.bits);
  }
  return order;
}

opencl::BuiltKernel kernel_of(const v1::Result& result) {
  return {.name = result.entry(),
          .attributes = result.kernel().attributes(),
          .arguments = client::arguments_of(result.kernel()),
          .binary = result.artifact().binary().content()};
}

BuildReply make_reply(const std::vector<v1::Result>& results) {
  const v1::Result& first = results.front();
  BuildReply reply{.outcome = BuildOutcome::kBuilt, .log = first.log(), .module = first.module()};
  for (const v1::Result& result : results) {
    if (result.has_artifact()) reply.kernels.push_back(kernel_of(result));
    if (protocol::has_succeeded(result)) continue;
    const bool may_pass =
        result.outcome() == v1::OUTCOME_ERROR || result.outcome() == v1::OUTCOME_MISSING;
    if (reply.outcome != BuildOutcome::kFailed) {
      reply.outcome = may_pass ? BuildOutcome::kUnavailable : BuildOutcome::kFailed;
    }
    const std::string kernel = result.entry().empty() ? "" : "kernel '" + result.entry() + "': ";
    reply.log += protocol::name_of(result.outcome()) + ": " + kernel + result.message() + "\n";
  }
  if (reply.outcome != BuildOutcome::kBuilt) return {.outcome = reply.outcome, .log = reply.log};
  return reply;
}

// A device's token may not compile, but may have what the farm has compiled.
absl::StatusOr<std::vector<v1::Result>> compile_or_fetch(client::Connection& connection,
                                                         const client::Order& order,
                                                         const client::Input& input) {
  auto results = client::compile_input(connection, order, input);
  if (!absl::IsPermissionDenied(results.status())) return results;
  const auto keep_hits = [&](size_t, std::vector<v1::Result> fetched) {
    if (std::ranges::all_of(fetched, protocol::has_succeeded)) results = std::move(fetched);
  };
  const absl::Status status = client::fetch_inputs(connection, order, {&input, 1}, keep_hits);
  return status.ok() ? results : status;
}

BuildReply answer(const DaemonFlags& daemon) {
  const absl::StatusOr<BuildRequest> request = read_request();
  if (!request.ok()) return fail(BuildOutcome::kUnavailable, request.status());
  if (const absl::Status status = check_options(*request); !status.ok()) {
    return fail(BuildOutcome::kBadOptions, status);
  }
  const absl::StatusOr<client::Order> order = order_for(daemon, *request);
  if (!order.ok()) return fail(BuildOutcome::kFailed, order.status());

  const auto connection = client::Connection::open(daemon.server, kConnectTimeLimit);
  if (!connection.ok()) return fail(BuildOutcome::kUnavailable, connection.status());
  std::string program = protocol::write_program(make_program(*request, *order));
  const auto results = compile_or_fetch(**connection, *order, {.read = [&] { return program; }});
  return results.ok() ? make_reply(*results) : fail(BuildOutcome::kUnavailable, results.status());
}

}  // namespace

absl::StatusOr<Exit> driver_build(const DaemonFlags& daemon, const NoFlags& /*flags*/) {
  ArchiveWriter writer;
  writer.write(answer(daemon));
  std::cout << writer.take();
  return Exit::kSuccess;
}

}  // namespace kiln::cli
