// kiln.v1.Access, on gRPC.

#include <kiln/v1/access.grpc.pb.h>

#include "server/calls.h"

namespace kiln::server {
namespace {

using Context = grpc::ServerContext;

class AccessService final : public v1::Access::Service {
 public:
  explicit AccessService(const Parts& parts) : calls_(parts.calls), guard_(parts.guard) {}

  grpc::Status GetCaller(Context* context, const v1::GetCallerRequest* request,
                         v1::Token* token) override {
    return calls_.run(context, *request, [&](Call& call) {
      *token = call.caller().token();
      return call.caller().is_owner() ? absl::OkStatus() : guard_.quotas().report({token, 1});
    });
  }

  grpc::Status CreateToken(Context* context, const v1::CreateTokenRequest* request,
                           v1::NewToken* made) override {
    return calls_.run(context, *request, [&](Call& call) {
      absl::Status status = respond(guard_.tokens().create(call.caller(), *request), *made);
      if (status.ok()) {
        call.note(made->token().titles());
        call.note("id=" + made->token().id());
      }
      return status;
    });
  }

  grpc::Status LimitToken(Context* context, const v1::LimitTokenRequest* request,
                          v1::Token* token) override {
    return calls_.run(context, *request, [&](Call& call) {
      return respond_and_note(guard_.tokens().limit(call.caller(), *request), call, *token);
    });
  }

  grpc::Status RevokeToken(Context* context, const v1::RevokeTokenRequest* request,
                           v1::Token* token) override {
    return calls_.run(context, *request, [&](Call& call) {
      return respond_and_note(guard_.tokens().revoke(call.caller(), request->id()), call, *token);
    });
  }

  grpc::Status ListTokens(Context* context, const v1::ListTokensRequest* request,
                          grpc::ServerWriter<v1::Token>* writer) override {
    return calls_.run(context, *request, [&](Call& call) {
      absl::StatusOr<std::vector<v1::Token>> tokens = guard_.tokens().list(call.caller());
      if (!tokens.ok()) return tokens.status();
      if (absl::Status status = guard_.quotas().report(*tokens); !status.ok()) return status;
      for (const v1::Token& token : *tokens) call.write(*writer, token);
      return absl::OkStatus();
    });
  }

  grpc::Status ReadAudit(Context* context, const v1::ReadAuditRequest* request,
                         grpc::ServerWriter<v1::AuditEntry>* writer) override {
    return calls_.run(context, *request, [&](Call& call) {
      return guard_.audit().read(call.caller(), absl::FromUnixSeconds(request->since()),
                                 sender_to(call, *writer));
    });
  }

 private:
  absl::Status respond_and_note(absl::StatusOr<v1::Token> changed, Call& call, v1::Token& token) {
    if (!changed.ok()) return changed.status();
    token = *std::move(changed);
    // So that the titles' own administrators see the entry.
    call.note(token.titles());
    call.note("name=" + token.name());
    // The change stands, even if these figures cannot be had.
    guard_.quotas().report({&token, 1}).IgnoreError();
    return absl::OkStatus();
  }

  Calls& calls_;
  Guard& guard_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_access_service(const Parts& parts) {
  return std::make_unique<AccessService>(parts);
}

}  // namespace kiln::server
