// Looks a long list of keys up on several cores, while the caller writes the results in order.

#pragma once

#include <absl/functional/function_ref.h>

#include "server/request.h"

namespace kiln::server {

bool suits_fetch_ahead(const v1::Batch& message);

// Results whose binaries are wanted, and small, come with their content.
void fetch_ahead(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message,
                 absl::FunctionRef<void(const v1::Item&, Results)> reply);

// In a cluster, copies what the message's items will read from the bucket, many rows at a time.
void prefetch(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message);

}  // namespace kiln::server
