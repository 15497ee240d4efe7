#include "client/connection.h"

#include <absl/strings/str_cat.h>
#include <kiln/v1/service.grpc.pb.h>

#include <optional>
#include <thread>
#include <utility>

#include "cache/digest.h"
#include "client/access/front_ends.h"
#include "client/own_daemon.h"
#include "proto/protocol.h"

namespace kiln::client {
namespace {

// Puts the pieces that came before a blob in front of its content. False if that is damaged.
bool complete(v1::Blob& blob, std::string leading_pieces) {
  if (!leading_pieces.empty()) blob.set_content(std::move(leading_pieces.append(blob.content())));
  return blob.content().empty() || cache::Digest::of(blob.content()).view() == blob.sha256();
}

class ResultJoiner {
 public:
  std::optional<v1::Result> add(v1::Result result) {
    if (result.partial()) {
      binary_ += result.artifact().binary().content();
      ir_ += result.artifact().ir().content();
      module_ += result.module();
      return std::nullopt;
    }
    if (!module_.empty()) result.set_module(std::exchange(module_, {}) + result.module());
    std::string binary = std::exchange(binary_, {});
    std::string ir = std::exchange(ir_, {});
    if (result.has_artifact() &&
        !(complete(*result.mutable_artifact()->mutable_binary(), std::move(binary)) &&
          complete(*result.mutable_artifact()->mutable_ir(), std::move(ir)))) {
      protocol::set_failure(result, absl::NotFoundError("the content does not match its digest"));
    }
    return result;
  }

 private:
  std::string binary_;
  std::string ir_;
  std::string module_;
};

absl::StatusOr<std::string> path_of_method(const google::protobuf::Message& request,
                                           const google::protobuf::Message& response) {
  const google::protobuf::ServiceDescriptor& service = *request.GetDescriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *service.method(i);
    if (method.input_type() == request.GetDescriptor() &&
        method.output_type() == response.GetDescriptor()) {
      return absl::StrCat("/", service.full_name(), "/", method.name());
    }
  }
  return absl::InternalError("no call takes a " + request.GetTypeName());
}

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(FrontEnds::Setup setup, std::optional<OwnDaemon> own_daemon)
      : own_daemon_(std::move(own_daemon)), front_ends_(std::move(setup)) {}

  absl::Status exchange(Method method, absl::FunctionRef<void(Send)> produce,
                        absl::FunctionRef<void(v1::Result)> consume) override {
    grpc::ClientContext context;
    const FrontEnds::Route route = front_ends_.begin(context);
    v1::Kiln::Stub stub(route.channel);
    const auto rpc = method == Method::kCompile ? stub.Compile(&context)
                     : method == Method::kFetch ? stub.Fetch(&context)
                                                : stub.FindMissing(&context);
    std::thread producer([&] {
      produce([&](const v1::Batch& batch) { return rpc->Write(batch); });
      rpc->WritesDone();
    });
    ResultJoiner joiner;
    for (v1::Results message; rpc->Read(&message);) {
      for (v1::Result& result : *message.mutable_results()) {
        if (auto whole = joiner.add(std::move(result))) consume(*std::move(whole));
      }
    }
    producer.join();
    return front_ends_.end(route, rpc->Finish());
  }

  absl::StatusOr<std::string> inspect(v1::InspectRequest request) override {
    grpc::ClientContext context;
    const FrontEnds::Route route = front_ends_.begin(context);
    const auto rpc = v1::Kiln::Stub(route.channel).Inspect(&context);
    const std::string module = std::move(*request.mutable_module());
    request.set_module(std::string(protocol::send_leading_pieces(module, [&](std::string bytes) {
      v1::InspectRequest piece;
      piece.set_module(std::move(bytes));
      rpc->Write(piece);
    })));
    rpc->WriteLast(request, {});

    std::string text;
    for (v1::InspectResponse piece; rpc->Read(&piece);) text += piece.text();
    if (absl::Status status = front_ends_.end(route, rpc->Finish()); !status.ok()) return status;
    return text;
  }

  // On the wire, every kind of call is a stream each way.
  absl::Status call(Requests requests, Message& response,
                    absl::FunctionRef<absl::Status()> take) override {
    const Message* request = requests();
    const absl::StatusOr<std::string> path = path_of_method(*request, response);
    if (!path.ok()) return path.status();
    using grpc::internal::RpcMethod;
    grpc::ClientContext context;
    const FrontEnds::Route route = front_ends_.begin(context);
    const std::unique_ptr<grpc::ClientReaderWriter<Message, Message>> rpc(
        grpc::internal::ClientReaderWriterFactory<Message, Message>::Create(
            route.channel.get(), RpcMethod(path->c_str(), RpcMethod::BIDI_STREAMING), &context));
    while (request != nullptr && rpc->Write(*request)) request = requests();
    rpc->WritesDone();

    absl::Status status;
    while (status.ok() && rpc->Read(&response)) status = take();
    if (!status.ok()) context.TryCancel();
    status.Update(front_ends_.end(route, rpc->Finish()));
    return status;
  }

 private:
  const std::optional<OwnDaemon> own_daemon_;
  FrontEnds front_ends_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::open(const std::string& server,
                                                             std::chrono::milliseconds time_limit) {
  if (server.empty()) {
    absl::StatusOr<OwnDaemon> daemon = OwnDaemon::find_or_start();
    if (!daemon.ok()) return daemon.status();
    // The environment's credentials are meant for some other daemon.
    FrontEnds::Setup setup{.addresses = {daemon->address()},
                           .time_limit = kDefaultTimeLimit,
                           .name = daemon->folder()};
    return std::make_unique<GrpcConnection>(std::move(setup), *std::move(daemon));
  }
  const auto addresses = protocol::Address::parse_list(server);
  if (!addresses.ok()) return addresses.status();
  const absl::StatusOr<Credentials> credentials = Credentials::from_environment();
  if (!credentials.ok()) return credentials.status();
  return std::make_unique<GrpcConnection>(
      FrontEnds::Setup{
          .addresses = *addresses, .credentials = *credentials, .time_limit = time_limit},
      std::nullopt);
}

}  // namespace kiln::client
