#include "server/access/grants.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <set>

namespace kiln::server {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr int kMaxTitles = 256;
constexpr uint64_t kMaxLifetimeSeconds = uint64_t{100} * 366 * 24 * 3600;

// Tokens of the two lesser roles go onto machines that the operator does not hold.
v1::Limits default_limits(v1::Role role) {
  v1::Limits limits;
  if (role >= v1::ROLE_SUBMIT) return limits;
  limits.set_calls_per_second(500);
  limits.set_upload_bytes(1'000'000'000);
  limits.set_compiles(100'000);
  return limits;
}

// Zero is no bound.
bool exceeds(uint64_t value, uint64_t bound) { return bound != 0 && (value == 0 || value > bound); }

absl::StatusOr<v1::Titles> resolve_titles(const v1::Titles& asked) {
  if (asked.all() == !asked.names().empty() || asked.names_size() > kMaxTitles) {
    return absl::InvalidArgumentError(
        absl::StrCat("a token is for all titles, or else for 1 to ", kMaxTitles, " by name"));
  }
  std::set<cache::Title> distinct;
  for (const std::string& name : asked.names()) {
    const absl::StatusOr<cache::Title> title = cache::Title::parse(name);
    if (!title.ok()) return title.status();
    distinct.insert(*title);
  }
  v1::Titles titles;
  titles.set_all(asked.all());
  for (const cache::Title& title : distinct) titles.add_names(title.name());
  return titles;
}

absl::StatusOr<int64_t> grant_expiry(const Caller& admin, uint64_t lifetime, int64_t now) {
  if (lifetime == 0) return admin.token().expires();
  if (lifetime > kMaxLifetimeSeconds) {
    return absl::InvalidArgumentError("a token's lifetime is 100 years at most");
  }
  const int64_t expires = now + static_cast<int64_t>(lifetime);
  if (!exceeds(expires, admin.token().expires())) return expires;
  return absl::PermissionDeniedError("a token cannot outlive the one that makes it");
}

}  // namespace

absl::StatusOr<v1::Limits> grant_limits(const Caller& admin, v1::Limits limits,
                                        const v1::Limits& asked) {
  const google::protobuf::Reflection& fields = *v1::Limits::GetReflection();
  for (int i = 0; i < v1::Limits::descriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* const field = v1::Limits::descriptor()->field(i);
    const bool is_asked = fields.HasField(asked, field);
    const uint64_t value = fields.GetUInt64(is_asked ? asked : limits, field);
    const uint64_t bound = fields.GetUInt64(admin.token().limits(), field);
    if (is_asked && exceeds(value, bound)) {
      return absl::PermissionDeniedError(absl::StrCat("the token '", admin.token().name(), "' has ",
                                                      field->name(), " of ", bound,
                                                      ", and cannot grant more"));
    }
    fields.SetUInt64(&limits, field, exceeds(value, bound) ? bound : value);
  }
  return limits;
}

absl::StatusOr<v1::Token> grant(const Caller& admin, const v1::CreateTokenRequest& request,
                                absl::Time now) {
  const std::string& name = request.name();
  if (name.empty() || name.size() > kMaxNameBytes ||
      std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(absl::StrCat("a token's name has 1 to ", kMaxNameBytes,
                                                   " bytes, and no control characters"));
  }
  if (request.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(request.role())) {
    return absl::InvalidArgumentError("a token's role is read, device, submit or admin");
  }
  const absl::StatusOr<v1::Titles> titles = resolve_titles(request.titles());
  if (!titles.ok()) return titles.status();
  if (!admin.has(*titles)) {
    return absl::PermissionDeniedError(
        absl::StrCat("the token '", admin.token().name(), "' can grant only its own titles"));
  }
  const auto limits = grant_limits(admin, default_limits(request.role()), request.limits());
  if (!limits.ok()) return limits.status();
  const auto expires = grant_expiry(admin, request.lifetime_seconds(), absl::ToUnixSeconds(now));
  if (!expires.ok()) return expires.status();

  v1::Token token;
  token.set_name(name);
  token.set_role(request.role());
  *token.mutable_titles() = *titles;
  *token.mutable_limits() = *limits;
  token.set_created(absl::ToUnixSeconds(now));
  token.set_expires(*expires);
  return token;
}

}  // namespace kiln::server
