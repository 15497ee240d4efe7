// Decides what a driver finds in the memory of a new instance.
//
// ANV 26.1 leaves a flag of its instance unset, and hashes it into the key of each compute shader.
// So which of two keys a game asks for depends on what its heap held before, and the farm builds
// both.

#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace kiln::mesa {

template <uint8_t kFill>
class FilledInstance {
 public:
  // An entry point that is like `driver` in all else.
  static PFN_vkGetInstanceProcAddr over(PFN_vkGetInstanceProcAddr driver) {
    driver_entry = driver;
    return [](VkInstance instance, const char* name) {
      return name == std::string_view("vkCreateInstance")
                 ? reinterpret_cast<PFN_vkVoidFunction>(&create)
                 : driver_entry(instance, name);
    };
  }

 private:
  // Like Mesa's own allocator, this counts on malloc's alignment.
  static VkResult create(const VkInstanceCreateInfo* info, const VkAllocationCallbacks*,
                         VkInstance* instance) {
    const VkAllocationCallbacks allocator{
        .pfnAllocation =
            [](void*, size_t bytes, size_t, VkSystemAllocationScope scope) {
              void* memory = std::malloc(bytes);
              const bool fills = memory && scope == VK_SYSTEM_ALLOCATION_SCOPE_INSTANCE;
              return fills ? std::memset(memory, kFill, bytes) : memory;
            },
        .pfnReallocation = [](void*, void* memory, size_t bytes, size_t,
                              VkSystemAllocationScope) { return std::realloc(memory, bytes); },
        .pfnFree = [](void*, void* memory) { std::free(memory); }};
    const auto real =
        reinterpret_cast<PFN_vkCreateInstance>(driver_entry(nullptr, "vkCreateInstance"));
    return real(info, &allocator, instance);
  }

  static inline PFN_vkGetInstanceProcAddr driver_entry = nullptr;
};

}  // namespace kiln::mesa
