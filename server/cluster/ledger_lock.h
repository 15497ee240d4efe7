// A lock between nodes. Its holder keeps rewriting an entry of the ledger, and another node takes
// over one that has stayed the same for a whole lease. So no two clocks are compared.

#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>

#include "cache/store/shared.h"
#include "server/cluster/ledger.h"

namespace kiln::server {

// Waits for as long as the holder lives and the lock `is_wanted`.
absl::StatusOr<std::unique_ptr<cache::Lock>> take_lock(Ledger& ledger, const std::string& name,
                                                       std::chrono::duration<double> lease,
                                                       absl::FunctionRef<bool()> is_wanted);

}  // namespace kiln::server
