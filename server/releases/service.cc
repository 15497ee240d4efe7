// kiln.v1.Releases, on gRPC.

#include <kiln/v1/releases.grpc.pb.h>

#include "server/calls.h"
#include "server/mesa/bundles.h"
#include "server/releases/chunks.h"
#include "server/releases/downloads.h"
#include "server/releases/publisher.h"

namespace kiln::server {
namespace {

using Context = grpc::ServerContext;
using grpc::ServerWriter;

class ReleaseService final : public v1::Releases::Service {
 public:
  explicit ReleaseService(const Parts& parts) : parts_(parts) {}

  grpc::Status Publish(Context* context, grpc::ServerReader<v1::PublishRequest>* reader,
                       v1::Publication* publication) override {
    return parts_.calls.run(context, [&](Call& call) {
      if (absl::Status status = call.spend_compiles(0); !status.ok()) return status;
      const PublishStream stream{
          .read = [&](v1::PublishRequest& request) { return call.read(*reader, request); },
          .is_cancelled = [&] { return call.is_cancelled(); },
          .count_compile = [&] { call.count_compiles(1); }};
      absl::Status status =
          respond(publish(stream, parts_.store, parts_.scheduler, parts_.catalogue, parts_.mesa),
                  *publication);
      if (status.ok() && !publication->has_release()) call.note("stopped by failures");
      return status;
    });
  }

  grpc::Status MoveChannel(Context* context, const v1::MoveChannelRequest* request,
                           v1::Pointer* pointer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      return respond(parts_.catalogue.move_channel(call.title(), *request), *pointer);
    });
  }

  grpc::Status Withdraw(Context* context, const v1::WithdrawRequest* request,
                        v1::Release* release) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      return respond(parts_.catalogue.withdraw(call.title(), request->release()), *release);
    });
  }

  grpc::Status ListReleases(Context* context, const v1::ListReleasesRequest* request,
                            ServerWriter<v1::Release>* writer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      const auto releases = parts_.catalogue.list_releases(call.title());
      if (!releases.ok()) return releases.status();
      for (const v1::Release& release : *releases) call.write(*writer, release);
      return absl::OkStatus();
    });
  }

  grpc::Status ListCosts(Context* context, const v1::ListCostsRequest* request,
                         ServerWriter<v1::Costs>* writer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      const auto build = parts_.catalogue.find_build(request->edition());
      if (!build.ok()) return build.status();
      return for_each_chunk<v1::Costs>(parts_.store, build->costs(), sender_to(call, *writer));
    });
  }

  grpc::Status MeasureStep(Context* context, const v1::MeasureStepRequest* request,
                           v1::Step* step) override {
    return parts_.calls.run(context, *request, [&](Call&) {
      return respond(measure_step(parts_.catalogue, *request), *step);
    });
  }

  grpc::Status Locate(Context* context, const v1::LocateRequest* request,
                      v1::Location* location) override {
    return parts_.calls.run(context, *request, [&](Call&) {
      return respond(locate(parts_.catalogue, parts_.keys, *request), *location);
    });
  }

  grpc::Status GetIndex(Context* context, const v1::GetIndexRequest* request,
                        ServerWriter<v1::IndexChanges>* writer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      return send_index(parts_.catalogue, *request, sender_to(call, *writer));
    });
  }

  grpc::Status Download(Context* context, const v1::DownloadRequest* request,
                        ServerWriter<v1::Frames>* writer) override {
    return parts_.calls.run(context, *request, [&](Call& call) {
      return send_blobs(parts_.catalogue, bundles_, *request, sender_to(call, *writer));
    });
  }

  grpc::Status ManageKeys(Context* context, const v1::ManageKeysRequest* request,
                          v1::Keys* keys) override {
    return parts_.calls.run(context, *request,
                            [&](Call&) { return respond(parts_.keys.manage(*request), *keys); });
  }

 private:
  const Parts parts_;
  Bundles bundles_{parts_.store};
};

}  // namespace

std::unique_ptr<grpc::Service> make_release_service(const Parts& parts) {
  return std::make_unique<ReleaseService>(parts);
}

}  // namespace kiln::server
