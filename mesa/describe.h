// The profiles of this machine's Mesa drivers.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/driver_profile.pb.h>

#include <string>
#include <vector>

namespace kiln::mesa {

struct Description {
  // One for each Vulkan device that a program started from here would see, GPUs first.
  std::vector<v1::DriverProfile> profiles;
  // A sentence for each device that Kiln cannot build for.
  std::vector<std::string> passed_over;
};

// The drivers are loaded in a child process, so none can harm the caller. A machine with no Vulkan
// has no profiles, which is not an error.
absl::StatusOr<Description> describe_drivers();

}  // namespace kiln::mesa
