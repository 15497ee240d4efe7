// Checking and naming driver profiles, which come from clients.

#pragma once

#include <absl/status/status.h>
#include <kiln/v1/driver_profile.pb.h>

#include <string>

#include "cache/digest.h"

namespace kiln::mesa {

// InvalidArgument, naming the field. What passes is safe to store, print and hand to a host.
absl::Status check_profile(const v1::DriverProfile& profile);

// Whether it is "<driver id>/<GPU name>", and so cannot lead out of a cache.
bool is_cache_folder(const std::string& text);

// What a MesaTarget holds.
cache::Digest profile_digest(const v1::DriverProfile& profile);

// Such as "PanVK on Mali-G610 MC4, Mesa 26.1.6, aarch64".
std::string summary(const v1::DriverProfile& profile);

}  // namespace kiln::mesa
