// Lavapipe's device, with one command buffer. It lives in a process that ends after one run, so
// nothing made from it is ever destroyed.

#pragma once

#include <vulkan/vulkan.h>

#include <cstddef>
#include <span>
#include <string_view>

namespace kiln::conformance::lavapipe {

// Throws a Refusal unless the call succeeded.
void require(VkResult result);

struct Buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  std::span<std::byte> bytes;
};

// Always in the general layout. Texels go to and from it through its buffer.
struct Image {
  VkImage handle = VK_NULL_HANDLE;
  VkImageView view = VK_NULL_HANDLE;
  VkImageCreateInfo info = {};
  VkImageAspectFlags aspect = 0;
  Buffer texels;
};

class Device {
 public:
  // Throws a Refusal if there is no such driver.
  Device();

  VkDevice handle() const { return device_; }
  VkCommandBuffer commands() const { return commands_; }
  const VkPhysicalDeviceLimits& limits() const { return limits_; }

  // Calls one of the vkCreate functions.
  template <typename Info, typename Handle>
  Handle create(VkResult (*function)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                const std::type_identity_t<Info>& info) const {
    Handle made = VK_NULL_HANDLE;
    require(function(device_, &info, nullptr, &made));
    return made;
  }

  Buffer make_buffer(std::span<const std::byte> contents) const;
  // `info` needs only its flags, type, format, extent, levels, layers and usage.
  Image make_image(VkImageCreateInfo info, VkImageViewType type,
                   std::span<const std::byte> contents) const;
  VkPipelineShaderStageCreateInfo make_stage(VkShaderStageFlagBits stage, std::string_view spirv,
                                             const char* entry_point = "main") const;

  // Once the commands have run, the image's buffer holds its texels.
  void read_back(const Image& image) const;
  void submit_and_wait() const;

 private:
  VkDeviceMemory allocate(const VkMemoryRequirements& requirements) const;
  void barrier() const;

  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkPhysicalDeviceLimits limits_ = {};
  VkDevice device_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

}  // namespace kiln::conformance::lavapipe
