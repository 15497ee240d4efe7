// What devices ask of a release: where it is, how its index differs from theirs, and its blobs.

#pragma once

#include <absl/functional/function_ref.h>

#include "server/releases/catalogue.h"
#include "server/releases/key_ring.h"

namespace kiln::server {

class Bundles;

// Fails once the client has gone.
template <typename Message>
using Send = absl::FunctionRef<absl::Status(const Message&)>;

absl::StatusOr<v1::Location> locate(const Catalogue& catalogue, const KeyRing& keys,
                                    const v1::LocateRequest& request);
absl::Status send_index(const Catalogue& catalogue, const v1::GetIndexRequest& request,
                        Send<v1::IndexChanges> send);
absl::Status send_blobs(const Catalogue& catalogue, Bundles& bundles,
                        const v1::DownloadRequest& request, Send<v1::Frames> send);

// What those last two would send to a device that has the other release.
absl::StatusOr<v1::Step> measure_step(const Catalogue& catalogue,
                                      const v1::MeasureStepRequest& request);

}  // namespace kiln::server
