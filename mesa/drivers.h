// The drivers that Kiln builds for, and the variables that change what they compile.

#pragma once

#include <kiln/v1/driver_profile.pb.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace kiln::mesa {

struct DriverKind {
  v1::DriverProfile::Driver driver;
  VkDriverId vulkan_id;
  std::string_view name;
  std::string_view library;
};

// ANV and HasVK report the same id, and only their libraries tell them apart.
inline constexpr std::array kDrivers = {
    DriverKind{v1::DriverProfile::DRIVER_ANV, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, "ANV",
               "libvulkan_intel.so"},
    DriverKind{v1::DriverProfile::DRIVER_HASVK, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, "HasVK",
               "libvulkan_intel_hasvk.so"},
    DriverKind{v1::DriverProfile::DRIVER_PANVK, VK_DRIVER_ID_MESA_PANVK, "PanVK",
               "libvulkan_panfrost.so"},
    DriverKind{v1::DriverProfile::DRIVER_LAVAPIPE, VK_DRIVER_ID_MESA_LLVMPIPE, "lavapipe",
               "libvulkan_lvp.so"},
};

inline const DriverKind* kind_of(v1::DriverProfile::Driver driver) {
  const auto* kind = std::ranges::find(kDrivers, driver, &DriverKind::driver);
  return kind == kDrivers.end() ? nullptr : kind;
}

inline bool runs_on_cpu(v1::DriverProfile::Driver driver) {
  return driver == v1::DriverProfile::DRIVER_LAVAPIPE;
}

// Each takes a number or a list of words, never a path. No other reaches a farm's driver.
inline constexpr std::array kCompilerVariables = {"ANV_ALWAYS_BINDLESS",
                                                  "ANV_DEBUG",
                                                  "ANV_PRIMITIVE_REPLICATION_MAX_VIEWS",
                                                  "BIFROST_MESA_DEBUG",
                                                  "GALLIUM_NOSSE",
                                                  "GALLIUM_OVERRIDE_CPU_CAPS",
                                                  "GALLIVM_PERF",
                                                  "INTEL_DEBUG",
                                                  "INTEL_LOWER_DPAS",
                                                  "INTEL_PRECISE_TRIG",
                                                  "INTEL_SIMD_DEBUG",
                                                  "LP_NATIVE_VECTOR_WIDTH",
                                                  "LP_PERF",
                                                  "PANVK_DEBUG"};

#if defined(__aarch64__)
inline constexpr std::string_view kOwnArchitecture = "aarch64";
#else
inline constexpr std::string_view kOwnArchitecture = "x86_64";
#endif

}  // namespace kiln::mesa
