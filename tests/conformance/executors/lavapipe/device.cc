#include "tests/conformance/executors/lavapipe/device.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "compiler_core/exec/texture.h"
#include "compiler_core/support/refusal.h"

namespace kiln::conformance::lavapipe {
namespace {

constexpr VkBufferUsageFlags kEveryBufferUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
    VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
    VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;

void configure_driver() {
  // Filter in floats, with the levels that the specification describes and no short cuts.
  setenv("GALLIVM_PERF", "no_aos_sampling,no_rho_approx,no_quad_lod", 1);
  // One thread, so that a shader with races does the same each time; subgroups of 8.
  setenv("LP_NUM_THREADS", "1", 1);
  setenv("LP_NATIVE_VECTOR_WIDTH", "256", 1);
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("NODEVICE_SELECT", "1", 1);
}

VkPhysicalDevice find_lavapipe() {
  configure_driver();
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  std::array<VkPhysicalDevice, 16> devices = {};
  uint32_t count = devices.size();
  if (vkCreateInstance(&info, nullptr, &instance) == VK_SUCCESS &&
      vkEnumeratePhysicalDevices(instance, &count, devices.data()) >= VK_SUCCESS) {
    for (VkPhysicalDevice device : std::span(devices).first(count)) {
      VkPhysicalDeviceProperties properties;
      vkGetPhysicalDeviceProperties(device, &properties);
      if (std::string_view(properties.deviceName).starts_with("llvmpipe")) return device;
    }
  }
  refuse_unsupported("lavapipe is not installed");
}

// With every feature that it has.
VkDevice make_device(VkPhysicalDevice physical) {
  VkPhysicalDeviceRobustness2FeaturesEXT robustness{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT};
  VkPhysicalDeviceVulkan13Features features13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                              &robustness};
  VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                              &features13};
  VkPhysicalDeviceVulkan11Features features11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                              &features12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features11};
  vkGetPhysicalDeviceFeatures2(physical, &features);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const char* extension = VK_EXT_ROBUSTNESS_2_EXTENSION_NAME;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = 1,
                                .ppEnabledExtensionNames = &extension};
  VkDevice device = VK_NULL_HANDLE;
  require(vkCreateDevice(physical, &info, nullptr, &device));
  return device;
}

std::vector<VkBufferImageCopy> levels_of(const Image& image) {
  const VkImageCreateInfo& info = image.info;
  const exec::Image shape{static_cast<exec::Format>(info.format), info.extent.width,
                          info.extent.height, info.extent.depth};
  std::vector<VkBufferImageCopy> copies;
  VkDeviceSize offset = 0;
  for (uint32_t level = 0; level < info.mipLevels; ++level) {
    const auto extent = std::bit_cast<VkExtent3D>(exec::level_extent(shape, level));
    copies.push_back({.bufferOffset = offset,
                      .imageSubresource = {image.aspect, level, 0, info.arrayLayers},
                      .imageExtent = extent});
    offset += exec::image_bytes(
        {shape.format, extent.width, extent.height, extent.depth, info.arrayLayers});
  }
  return copies;
}

}  // namespace

void require(VkResult result) {
  if (result != VK_SUCCESS) refuse_unsupported("lavapipe gave VkResult " + std::to_string(result));
}

Device::Device() : physical_(find_lavapipe()), device_(make_device(physical_)) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical_, &properties);
  limits_ = properties.limits;

  const VkCommandBufferAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = create(vkCreateCommandPool, {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}),
      .commandBufferCount = 1};
  require(vkAllocateCommandBuffers(device_, &allocation, &commands_));
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  require(vkBeginCommandBuffer(commands_, &begin));
}

// Lavapipe has one type of memory, which the host can see.
VkDeviceMemory Device::allocate(const VkMemoryRequirements& requirements) const {
  return create(vkAllocateMemory, {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = requirements.size});
}

Buffer Device::make_buffer(std::span<const std::byte> contents) const {
  VkBuffer buffer = create(vkCreateBuffer, {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                            .size = contents.size(),
                                            .usage = kEveryBufferUsage});
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(device_, buffer, &requirements);
  VkDeviceMemory memory = allocate(requirements);
  require(vkBindBufferMemory(device_, buffer, memory, 0));
  void* mapped = nullptr;
  require(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  std::memcpy(mapped, contents.data(), contents.size());
  return {buffer, {static_cast<std::byte*>(mapped), contents.size()}};
}

Image Device::make_image(VkImageCreateInfo info, VkImageViewType type,
                         std::span<const std::byte> contents) const {
  info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
  info.samples = VK_SAMPLE_COUNT_1_BIT;
  info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  const exec::FormatInfo& format = exec::format_info(static_cast<exec::Format>(info.format));
  VkImageFormatProperties supported;
  if (vkGetPhysicalDeviceImageFormatProperties(physical_, info.format, info.imageType, info.tiling,
                                               info.usage, info.flags, &supported) != VK_SUCCESS) {
    refuse_unsupported("lavapipe lacks such an image of " + std::string(format.name));
  }
  Image image{.handle = create(vkCreateImage, info),
              .info = info,
              .aspect = format.is_depth() ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT,
              .texels = make_buffer(contents)};
  VkMemoryRequirements requirements;
  vkGetImageMemoryRequirements(device_, image.handle, &requirements);
  require(vkBindImageMemory(device_, image.handle, allocate(requirements), 0));
  const VkImageSubresourceRange whole{image.aspect, 0, info.mipLevels, 0, info.arrayLayers};
  image.view = create(vkCreateImageView, {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                          .image = image.handle,
                                          .viewType = type,
                                          .format = info.format,
                                          .subresourceRange = whole});

  const VkImageMemoryBarrier to_general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .image = image.handle,
                                        .subresourceRange = whole};
  vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                       &to_general);
  const std::vector<VkBufferImageCopy> copies = levels_of(image);
  vkCmdCopyBufferToImage(commands_, image.texels.handle, image.handle, VK_IMAGE_LAYOUT_GENERAL,
                         copies.size(), copies.data());
  barrier();
  return image;
}

VkPipelineShaderStageCreateInfo Device::make_stage(VkShaderStageFlagBits stage,
                                                   std::string_view spirv,
                                                   const char* entry_point) const {
  std::vector<uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), 4 * words.size());
  return {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
      .stage = stage,
      .module = create(vkCreateShaderModule, {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                              .codeSize = 4 * words.size(),
                                              .pCode = words.data()}),
      .pName = entry_point};
}

void Device::barrier() const {
  const VkMemoryBarrier everything{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &everything, 0, nullptr, 0, nullptr);
}

void Device::read_back(const Image& image) const {
  barrier();
  const std::vector<VkBufferImageCopy> copies = levels_of(image);
  vkCmdCopyImageToBuffer(commands_, image.handle, VK_IMAGE_LAYOUT_GENERAL, image.texels.handle,
                         copies.size(), copies.data());
}

void Device::submit_and_wait() const {
  barrier();
  require(vkEndCommandBuffer(commands_));
  VkQueue queue = VK_NULL_HANDLE;
  vkGetDeviceQueue(device_, 0, 0, &queue);
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  require(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  require(vkQueueWaitIdle(queue));
}

}  // namespace kiln::conformance::lavapipe
