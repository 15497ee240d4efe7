// Looks a long list of keys up on several cores, and gives the results in order.

#pragma once

#include <absl/functional/function_ref.h>

#include "server/request.h"

namespace kiln::server {

bool suits_fetch_ahead(const v1::Batch& message);

// `reply` gets the results of a slice of the items, and the position of its first. It runs on any
// thread, but on one at a time. Binaries that are wanted, and small, come with their content.
void fetch_ahead(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message,
                 absl::FunctionRef<void(int, std::vector<Results>)> reply);

// In a cluster, copies what the message's items will read from the bucket, many rows at a time.
void prefetch(const cache::Store& store, const BatchHeader& batch, const v1::Batch& message);

}  // namespace kiln::server
