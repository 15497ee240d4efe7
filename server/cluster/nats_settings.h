// Turns the operator's flags into the settings of a connection to NATS.

#pragma once

#include <absl/status/statusor.h>
#include <nats/nats.h>

#include <string>

#include "cache/owned.h"
#include "server/cluster/options.h"

namespace kiln::server {

using NatsSettings = cache::Owned<natsOptions, natsOptions_Destroy>;

// The servers, TLS and credentials. A connection that has them reconnects for ever.
absl::StatusOr<NatsSettings> make_nats_settings(const ClusterOptions& cluster);

// For the thread whose call of the library has just failed.
std::string describe_failure(natsStatus status);

}  // namespace kiln::server
