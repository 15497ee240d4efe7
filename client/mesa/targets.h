// What the commands share that take Mesa's drivers as targets.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/mesa.pb.h>

#include <string>
#include <vector>

#include "mesa/describe.h"

namespace kiln::cli {

absl::StatusOr<std::vector<v1::DriverProfile>> read_profiles(const std::vector<std::string>& paths);

// Fails, saying why, if there is no driver that Kiln can build for.
absl::StatusOr<mesa::Description> describe_machine();

// On standard error.
void print_progress(const v1::Preparation& preparation);
void print_skipped(const std::vector<absl::Status>& skipped);

}  // namespace kiln::cli
