// Finds the result that is nearest to a request, in the store or in a release.

#pragma once

#include <kiln/v1/explain.pb.h>

#include "server/explain/release_map.h"
#include "server/releases/catalogue.h"
#include "server/scheduler.h"

namespace kiln::server {

// Without one, `explain` needs the module itself, and a worker to describe it.
std::optional<internal::ModuleRecord> find_description(const cache::Store& store,
                                                       const cache::Title& title,
                                                       const cache::Digest& file);

// The request has the whole module, or its digest.
absl::StatusOr<v1::Explanations> explain(const v1::WhyRequest& request, const Catalogue& catalogue,
                                         LastReleaseMap& maps, Scheduler& scheduler,
                                         StillWanted still_wanted);

}  // namespace kiln::server
