// What the daemon asks of a worker about one entry point.

#pragma once

#include "cache/key.h"
#include "server/worker_process.h"

namespace kiln::server {

internal::WorkerRequest request_for(internal::WorkerRequest::Action action, v1::Selection selection,
                                    const std::string& entry, v1::Stage stage,
                                    const cache::ResolvedSettings& settings);

absl::StatusOr<std::string> inspect_on(WorkerProcess& worker, const v1::InspectRequest& inspection,
                                       const cache::ResolvedSettings& settings,
                                       StillWanted still_wanted);

}  // namespace kiln::server
