// Blank buffers, images and descriptor sets for one draw or dispatch on a CPU.

#pragma once

#include "vulkan/replay/objects.h"

namespace kiln::vulkan {

// Such a driver has one kind of memory and no image layouts, so there are no barriers.
class Resources {
 public:
  // Of attachments, and of images whose size was not recorded.
  static constexpr uint32_t kSide = 16;

  explicit Resources(const Device& device);

  VkBuffer zeros() const { return zeros_; }
  VkImageView attachment(const Pass::Attachment& attachment, uint32_t layers);

  // Whether `bind` can fill every descriptor of the layout.
  static bool can_fill(const Objects& objects, VkPipelineLayout layout);
  // `shapes` stand in for what `recorded` lacks.
  void bind(VkCommandBuffer commands, VkPipelineBindPoint point, const Objects& objects,
            VkPipelineLayout layout, const std::map<Slot, ImageShape>& shapes,
            std::span<const DescriptorInfo> recorded);

  Scope& scope() { return scope_; }

 private:
  // What one binding's descriptors point to.
  struct Contents {
    std::vector<VkDescriptorImageInfo> images;
    std::vector<VkDescriptorBufferInfo> buffers;
    std::vector<VkBufferView> texels;
  };

  VkDeviceMemory allocate(const VkMemoryRequirements& needs);
  // Null if the driver cannot make it, or the images are growing too large.
  VkImageView view_of(const VkImageCreateInfo& image, VkImageViewCreateInfo view);
  VkImageView view_of(const ImageShape& shape, VkImageUsageFlags usage, uint32_t layers = 1);
  VkSampler sampler_for(const ImageShape& shape);
  VkBufferView texels_of(VkFormat format);
  Contents fill(const VkDescriptorSetLayoutBinding& binding, Slot slot, const ImageShape& shape,
                std::span<const DescriptorInfo> recorded);
  VkDescriptorSet allocate_set(VkDescriptorSetLayout layout,
                               const VkDescriptorSetLayoutCreateInfo& info);

  const Device& device_;
  const DeviceFunctions& vk_;
  Scope scope_;
  VkBuffer zeros_ = VK_NULL_HANDLE;
  VkDeviceSize allocated_ = 0;
};

// The aspects that a format has.
VkImageAspectFlags aspects_of(VkFormat format);

}  // namespace kiln::vulkan
