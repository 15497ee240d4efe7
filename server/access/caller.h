// Who is calling, and what they may do.

#pragma once

#include <absl/status/status.h>
#include <kiln/v1/access.pb.h>

#include <memory>
#include <string>

#include "cache/title.h"
#include "proto/role.h"

namespace kiln::server {

v1::Titles all_titles();
v1::Titles only(const cache::Title& title);

// A refusal is PERMISSION_DENIED. It reads the same whether or not the title exists.
class Caller {
 public:
  explicit Caller(std::shared_ptr<const v1::Token> token) : token_(std::move(token)) {}
  // The user that the daemon runs as, who needs no token and has no limits.
  static Caller owner();

  const v1::Token& token() const { return *token_; }
  bool is_owner() const { return token_->id().empty(); }
  bool has_all_titles() const { return token_->titles().all(); }
  bool has(const v1::Titles& titles) const;

  // For what belongs to no title, such as the list of targets.
  absl::Status may(v1::Role role) const;
  absl::Status may(v1::Role role, const cache::Title& title) const;
  // For what mixes titles, such as the size of the store.
  absl::Status may_for_all_titles(v1::Role role) const;

 private:
  std::shared_ptr<const v1::Token> token_;
};

}  // namespace kiln::server
