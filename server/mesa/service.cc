// kiln.v1.Mesa, on gRPC.

#include <kiln/v1/mesa.grpc.pb.h>

#include "server/calls.h"
#include "server/mesa/farm.h"

namespace kiln::server {
namespace {

using Context = grpc::ServerContext;

class MesaService final : public v1::Mesa::Service {
 public:
  explicit MesaService(const Parts& parts) : calls_(parts.calls), farm_(parts.mesa) {}

  grpc::Status RegisterProfile(Context* context, const v1::RegisterProfileRequest* request,
                               v1::Registration* registration) override {
    return calls_.run(context, *request, [&](Call& call) {
      const auto added = farm_.profiles().add(call.title(), request->profile());
      return added.ok() ? respond<v1::Registration>(with_problem(*added), *registration)
                        : added.status();
    });
  }

  grpc::Status ListProfiles(Context* context, const v1::ListProfilesRequest* request,
                            grpc::ServerWriter<v1::Registration>* writer) override {
    return calls_.run(context, *request, [&](Call& call) {
      const auto listed = farm_.profiles().list(call.title());
      if (!listed.ok()) return listed.status();
      for (const v1::Registration& one : *listed) call.write(*writer, with_problem(one));
      return absl::OkStatus();
    });
  }

  grpc::Status RetireProfile(Context* context, const v1::RetireProfileRequest* request,
                             v1::Registration* registration) override {
    return calls_.run(context, *request, [&](Call& call) {
      return respond(farm_.profiles().retire(call.title(), request->sha256()), *registration);
    });
  }

  grpc::Status Prepare(Context* context, const v1::PrepareRequest* request,
                       v1::Preparation* preparation) override {
    return calls_.run(context, *request, [&](Call& call) {
      // A build serves the whole fleet, so the device that happens to start it pays for one.
      const auto permit = [&] { return call.spend_compiles(1); };
      return respond(farm_.prepare(call.title(), *request, permit), *preparation);
    });
  }

  grpc::Status Offer(Context* context, const v1::OfferRequest* request,
                     v1::Wanted* wanted) override {
    return calls_.run(context, *request, [&](Call& call) {
      return respond(farm_.captures().offer(call.title(), *request), *wanted);
    });
  }

  grpc::Status Upload(Context* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::Uploaded* uploaded) override {
    return calls_.run(context, [&](Call& call) {
      const UploadStream stream{
          .read = [&](v1::UploadRequest& request) { return call.read(*reader, request); },
          .is_cancelled = [&] { return call.is_cancelled(); },
          .spend_compiles = [&](uint64_t count) { return call.spend_compiles(count); },
          .may_publish = [&] { return call.caller().may(v1::ROLE_SUBMIT, call.title()); }};
      return respond(farm_.captures().upload(stream), *uploaded);
    });
  }

  grpc::Status ForgetCaptures(Context* context, const v1::ForgetCapturesRequest* request,
                              v1::Forgotten* forgotten) override {
    return calls_.run(context, *request, [&](Call& call) {
      return respond(farm_.captures().forget(call.title(), request->release()), *forgotten);
    });
  }

 private:
  v1::Registration with_problem(v1::Registration registration) const {
    registration.set_problem(std::string(farm_.check_driver(registration).message()));
    return registration;
  }

  Calls& calls_;
  MesaFarm& farm_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_mesa_service(const Parts& parts) {
  return std::make_unique<MesaService>(parts);
}

}  // namespace kiln::server
