// Which rows each row needs. Collection keeps them, and fsck checks them.

#pragma once

#include <absl/functional/function_ref.h>

#include "cache/store.h"

namespace kiln::server {

using VisitName = absl::FunctionRef<void(const std::string&)>;

// False if the row is damaged; or for a release, if any of its lists is. It still visits all that
// it can find. A release needs its lists, its blobs, and the rows of its modules, results and
// replays.
bool for_each_reference(const cache::Store& store, std::string_view name, VisitName visit);
// The same for a row that is not written yet.
bool for_each_reference(const cache::Store& store, std::string_view name,
                        const std::string& payload, VisitName visit);

// Whether all that the release needs can be read, down to the blobs of its results.
bool has_all_it_needs(const cache::Store& store, const cache::Title& title,
                      const internal::ReleaseRecord& release);

}  // namespace kiln::server
