#include "server/access/call.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "proto/protocol.h"

namespace kiln::server {
namespace {

using google::protobuf::Message;

// A status travels as metadata, of which gRPC allows 8 KiB, escapes included.
constexpr size_t kMaxStatusBytes = 2000;

// Nothing if the message's type has no such field.
std::optional<std::string> string_at(const Message& message, std::string_view path) {
  const size_t dot = path.find('.');
  const auto* const field =
      message.GetDescriptor()->FindFieldByName(std::string(path.substr(0, dot)));
  if (field == nullptr) return std::nullopt;
  if (dot == path.npos) return message.GetReflection()->GetString(message, field);
  return string_at(message.GetReflection()->GetMessage(message, field), path.substr(dot + 1));
}

// A name that the type lacks counts as set, so that a slip in a rule refuses more, never less.
bool is_set(const Message& message, const std::string& name) {
  const auto& type = *message.GetDescriptor();
  if (const auto* const oneof = type.FindOneofByName(name)) {
    return message.GetReflection()->HasOneof(message, oneof);
  }
  const auto* const field = type.FindFieldByName(name);
  return field == nullptr || message.GetReflection()->HasField(message, field);
}

}  // namespace

Call::Call(grpc::ServerContext& context, StallWatch& stalls, Guard& guard, const Rule& rule,
           const Visitor& visitor, Caller caller)
    : context_(context),
      watched_(stalls, context),
      guard_(guard),
      rule_(rule),
      visitor_(visitor),
      caller_(std::move(caller)) {}

absl::Status Call::serve(const Message* request, absl::FunctionRef<absl::Status(Call&)> body) {
  if (request != nullptr) {
    refuse(check(*request));
    refuse(protocol::refuse_unknown_fields(*request));
  } else {
    refuse(check_role());
  }
  const absl::Status outcome = refusal_.ok() ? body(*this) : absl::OkStatus();
  const absl::Status& status = refusal_.ok() ? outcome : refusal_;
  if (is_change_) audit(status);
  return status;
}

absl::Status Call::check_role() const {
  if (rule_.reach != Reach::kAllTitles && rule_.reach != Reach::kSecrets) {
    return caller_.may(rule_.role);
  }
  absl::Status status = caller_.may_for_all_titles(rule_.role);
  if (rule_.reach == Reach::kSecrets && visitor_.door == Visitor::Door::kPort) {
    status.Update(absl::PermissionDeniedError(
        "backups need a Unix socket: give --server unix:DIR/admin.sock, for the daemon's DIR"));
  }
  return status;
}

absl::Status Call::check(const Message& message) {
  const bool is_first = messages_++ == 0;
  const bool is_global =
      !rule_.global_with.empty() && is_set(message, std::string(rule_.global_with));
  is_change_ |= is_global;
  if (is_change_ && is_first) note(summarise(message));

  absl::Status status = is_first ? absl::OkStatus() : guard_.confirm(visitor_);
  // The role first, so that the audit log counts a lesser role's attempt as a refusal.
  status.Update(check_role());
  status.Update(is_global ? caller_.may_for_all_titles(v1::ROLE_ADMIN) : check_title(message));
  if (!status.ok() || rule_.effect != Effect::kUpload || caller_.is_owner()) return status;
  return guard_.quotas().spend(caller_.token(), Quota::kUploadBytes, message.ByteSizeLong());
}

absl::Status Call::check_title(const Message& message) {
  if (rule_.reach == Reach::kNoTitle || rule_.reach >= Reach::kAllTitles) return absl::OkStatus();
  const std::optional<std::string> name = string_at(message, rule_.title);
  if (!name) return absl::InternalError("the call's rule names no title in its request");
  const absl::StatusOr<cache::Title> named = cache::Title::parse(*name);
  if (!named.ok()) return named.status();

  // Elsewhere in a stream, no title means the stream's, not the default one.
  const bool counts = rule_.reach != Reach::kFirstTitle || messages_ == 1;
  if (counts) title_ = *named;
  if (name->empty() && (!counts || rule_.reach == Reach::kLastTitle)) return absl::OkStatus();
  return caller_.may(rule_.role, *named);
}

absl::Status Call::check_end() const {
  if (watched_.has_stalled()) return absl::DeadlineExceededError("the client has stalled");
  if (rule_.reach != Reach::kFirstTitle && rule_.reach != Reach::kLastTitle) {
    return absl::OkStatus();
  }
  return caller_.may(rule_.role, title());
}

void Call::refuse(const absl::Status& status) {
  refusal_.Update(status);
  if (!status.ok()) is_refused_ = true;
}

absl::Status Call::spend_compiles(uint64_t count) const {
  if (caller_.is_owner()) return absl::OkStatus();
  return guard_.quotas().spend(caller_.token(), Quota::kCompiles, count);
}

void Call::count_compiles(uint64_t count) const {
  if (!caller_.is_owner()) guard_.quotas().count(caller_.token(), Quota::kCompiles, count);
}

std::unique_lock<std::mutex> Call::wait_for(std::mutex& mutex) {
  watched_.end_lease();
  std::unique_lock lock(mutex);
  watched_.renew_lease();
  return lock;
}

void Call::note(const std::string& text) {
  absl::StrAppend(entry_.mutable_detail(), entry_.detail().empty() ? "" : "; ", text);
}

void Call::audit(const absl::Status& outcome) {
  entry_.set_token_id(caller_.token().id());
  entry_.set_token_name(caller_.token().name());
  entry_.set_address(address_of(visitor_));
  entry_.set_certificate(visitor_.certificate);
  entry_.set_method(std::string(rule_.method));
  if (!entry_.has_titles()) *entry_.mutable_titles() = title_ ? only(*title_) : all_titles();
  guard_.audit().add(std::move(entry_), outcome);
}

grpc::Status Calls::serve(grpc::ServerContext& context, const Message* request, Body body) {
  const Rule* const rule = find_rule(Listener::method_of(context));
  if (rule == nullptr) return {grpc::StatusCode::INTERNAL, "the call has no rule of access"};

  const Clock::time_point start = Clock::now();
  const absl::Status status = admit_and_serve(context, *rule, request, body);
  events_.call_ended(rule->method, status.code(), Clock::now() - start);
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxStatusBytes))};
}

absl::Status Calls::admit_and_serve(grpc::ServerContext& context, const Rule& rule,
                                    const Message* request, Body body) {
  const Visitor visitor = listener_.visitor_of(context);
  const absl::StatusOr<Admission> admission = guard_.admit(visitor);
  if (!admission.ok()) return admission.status();

  ++running_;
  const absl::Cleanup end = [this] {
    last_end_ = Clock::now();
    --running_;
  };
  return Call(context, stalls_, guard_, rule, visitor, admission->caller).serve(request, body);
}

}  // namespace kiln::server
