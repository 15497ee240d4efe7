// Lets callers in, over gRPC and HTTP alike.

#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "server/access/audit_log.h"
#include "server/access/caller.h"
#include "server/access/options.h"
#include "server/access/quotas.h"
#include "server/access/throttle.h"
#include "server/access/tokens.h"
#include "server/access/visitor.h"

namespace kiln::server {

// Keep it for as long as the call runs, as it counts among its token's calls at once.
struct Admission {
  Caller caller;
  Throttle::Pass pass;
};

// For any number of threads.
class Guard {
 public:
  // The options are resolved.
  static absl::StatusOr<std::unique_ptr<Guard>> open(AccessOptions options, Ledger& ledger);

  // Fails with UNAUTHENTICATED (HTTP's 401), with RESOURCE_EXHAUSTED (429) past a rate limit, or
  // with UNAVAILABLE (503) if tokens cannot be read. The Caller then says what it may do.
  absl::StatusOr<Admission> admit(const Visitor& visitor);
  // For a long call that was admitted: fails if its token has since been revoked, or has expired.
  absl::Status confirm(const Visitor& visitor);

  const AccessOptions& options() const { return options_; }
  Tokens& tokens() { return tokens_; }
  Quotas& quotas() { return quotas_; }
  AuditLog& audit() { return audit_; }

 private:
  Guard(AccessOptions options, Ledger& ledger);

  absl::Status check_owner(const Visitor& visitor) const;

  const AccessOptions options_;
  Tokens tokens_;
  Quotas quotas_;
  AuditLog audit_;
  Throttle calls_;
  Throttle guesses_;
};

}  // namespace kiln::server
