// The health and reflection services, which tools such as grpcurl need.

#include <google/protobuf/empty.pb.h>
#include <grpc/health/v1/health.pb.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <future>

#include "tests/server/scripted_daemon.h"

namespace kiln::test {
namespace {

using google::protobuf::Empty;

template <typename Response>
Response call(const Daemon& daemon, const std::string& method, const Empty& request) {
  grpc::TemplatedGenericStub<Empty, Response> stub(
      grpc::CreateChannel(daemon.address(), grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  Response response;
  std::promise<grpc::Status> status;
  stub.UnaryCall(&context, method, {}, &request, &response,
                 [&](const grpc::Status& result) { status.set_value(result); });
  EXPECT_EQ(status.get_future().get().error_message(), "");
  return response;
}

TEST(StandardServicesTest, HealthSaysServing) {
  using grpc::health::v1::HealthCheckResponse;
  EXPECT_EQ(
      call<HealthCheckResponse>(ScriptedDaemon(), "/grpc.health.v1.Health/Check", {}).status(),
      HealthCheckResponse::SERVING);
}

TEST(StandardServicesTest, ReflectionDescribesKilnAndHealth) {
  const ScriptedDaemon daemon;
  const auto describe = [&](const std::string& symbol) {
    constexpr int kFileContainingSymbol = 4;
    Empty request;
    Empty::GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(
        kFileContainingSymbol, symbol);
    return call<Empty>(daemon, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                       request)
        .SerializeAsString();
  };
  EXPECT_THAT(describe("kiln.v1.Kiln"), testing::HasSubstr("FindMissing"));
  EXPECT_THAT(describe("grpc.health.v1.Health"), testing::HasSubstr("HealthCheckRequest"));
}

}  // namespace
}  // namespace kiln::test
