// Driver profiles as files, and as a daemon knows them.

#pragma once

#include <kiln/v1/mesa.pb.h>

#include <optional>

#include "client/connection.h"

namespace kiln::client {

std::string write_profile(const v1::DriverProfile& profile);
// Nothing if the JSON is not meant as a profile.
std::optional<absl::StatusOr<v1::DriverProfile>> read_profile(const std::string& json);

// It has no name.
v1::Target target_of(const v1::DriverProfile& profile);

absl::StatusOr<v1::Registration> register_profile(Connection& connection, const std::string& title,
                                                  const v1::DriverProfile& profile);

// Registers the profile if the daemon lacks it. `request` needs no digest.
absl::StatusOr<v1::Preparation> prepare(Connection& connection, const v1::DriverProfile& profile,
                                        v1::PrepareRequest request);
// The same, but waits until the edition has all the captures that came before the call.
absl::StatusOr<v1::Preparation> await_edition(
    Connection& connection, const v1::DriverProfile& profile, v1::PrepareRequest request,
    absl::FunctionRef<void(const v1::Preparation&)> on_progress);

}  // namespace kiln::client
