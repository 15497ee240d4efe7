// The ledger of a cluster, as a key-value bucket of JetStream.

#pragma once

#include "server/cluster/ledger.h"
#include "server/cluster/nats.h"

namespace kiln::server {

// Makes the bucket if it is not there. `nats` must outlive the ledger.
absl::StatusOr<std::unique_ptr<Ledger>> open_nats_ledger(Nats& nats, const std::string& cluster);

}  // namespace kiln::server
