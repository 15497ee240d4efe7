// What a new token gets: what was asked, its role's defaults, and never more than its maker has.

#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "server/access/caller.h"

namespace kiln::server {

// All of it but the id.
absl::StatusOr<v1::Token> grant(const Caller& admin, const v1::CreateTokenRequest& request,
                                absl::Time now);

// `limits` with those that `asked` sets in their place.
absl::StatusOr<v1::Limits> grant_limits(const Caller& admin, v1::Limits limits,
                                        const v1::Limits& asked);

}  // namespace kiln::server
