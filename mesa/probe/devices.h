// Starts Vulkan to learn how each device's driver names itself and its cache.

#pragma once

#include <kiln/v1/driver_profile.pb.h>
#include <vulkan/vulkan_core.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "mesa/drivers.h"

namespace kiln::mesa {

struct FoundDevice {
  // Its `cache_folder` is empty if the driver keeps no cache.
  v1::DriverIdentity identity;
  // Null for a driver that Kiln does not know.
  const DriverKind* kind = nullptr;
  std::string build_id;
  std::string llvm_build_id;
  std::optional<std::filesystem::path> render_node;
};

// Changes this process's cache variables, and leaves files in the empty folder `scratch`.
std::vector<FoundDevice> find_devices(PFN_vkGetInstanceProcAddr entry,
                                      const std::filesystem::path& scratch);

}  // namespace kiln::mesa
