// kiln.v1.Explain, on gRPC.

#include <kiln/v1/explain.grpc.pb.h>

#include "proto/outage.h"
#include "server/calls.h"
#include "server/explain/why.h"

namespace kiln::server {
namespace {

class ExplainService final : public v1::Explain::Service {
 public:
  explicit ExplainService(const Parts& parts) : parts_(parts) {}

  grpc::Status Why(grpc::ServerContext* context, grpc::ServerReader<v1::WhyRequest>* reader,
                   v1::Explanations* answer) override {
    return parts_.calls.run(context, [&](Call& call) {
      const absl::StatusOr<v1::WhyRequest> request = join_pieces<v1::WhyRequest>(call, *reader);
      if (!request.ok()) return request.status();
      if (request->has_module() &&
          !find_description(parts_.store, call.title(), cache::Digest::of(request->module()))) {
        if (absl::Status status = call.spend_compiles(1); !status.ok()) return status;
      }
      const uint64_t outages = parts_.store.outages();
      absl::StatusOr<v1::Explanations> explained =
          explain(*request, parts_.catalogue, maps_, parts_.scheduler,
                  [&] { return !call.is_cancelled(); });
      // What could not be read would be explained as absent.
      if (parts_.store.outages() != outages) {
        return protocol::outage("the bucket is out of reach");
      }
      return respond(std::move(explained), *answer);
    });
  }

 private:
  const Parts parts_;
  LastReleaseMap maps_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_explain_service(const Parts& parts) {
  return std::make_unique<ExplainService>(parts);
}

}  // namespace kiln::server
