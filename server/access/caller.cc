#include "server/access/caller.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

namespace kiln::server {
namespace {

absl::Status refuse(const v1::Token& token, const std::string& cause) {
  return absl::PermissionDeniedError(absl::StrCat("the token '", token.name(), "' ", cause));
}

bool has_name(const v1::Titles& titles, const std::string& name) {
  return titles.all() || std::ranges::find(titles.names(), name) != titles.names().end();
}

}  // namespace

v1::Titles all_titles() {
  v1::Titles titles;
  titles.set_all(true);
  return titles;
}

v1::Titles only(const cache::Title& title) {
  v1::Titles titles;
  titles.add_names(title.name());
  return titles;
}

Caller Caller::owner() {
  static const auto kOwner = [] {
    const auto token = std::make_shared<v1::Token>();
    token->set_name("owner");
    token->set_role(v1::ROLE_ADMIN);
    *token->mutable_titles() = all_titles();
    return token;
  }();
  return Caller(kOwner);
}

bool Caller::has(const v1::Titles& titles) const {
  if (titles.all()) return has_all_titles();
  return std::ranges::all_of(
      titles.names(), [&](const std::string& name) { return has_name(token_->titles(), name); });
}

absl::Status Caller::may(v1::Role role) const {
  if (token_->role() >= role) return absl::OkStatus();
  return refuse(*token_, absl::StrCat("has the role ", protocol::name_of(token_->role()),
                                      ", and this needs ", protocol::name_of(role)));
}

absl::Status Caller::may(v1::Role role, const cache::Title& title) const {
  if (has_name(token_->titles(), title.name())) return may(role);
  return refuse(*token_,
                absl::StrCat("is not for the title '", absl::Utf8SafeCEscape(title.name()), "'"));
}

absl::Status Caller::may_for_all_titles(v1::Role role) const {
  if (has_all_titles()) return may(role);
  return refuse(*token_, "is for some titles, and this needs one for all");
}

}  // namespace kiln::server
