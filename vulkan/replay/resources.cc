#include "vulkan/replay/resources.h"

#include <bit>
#include <cstring>
#include <deque>

namespace kiln::vulkan {
namespace {

constexpr VkDeviceSize kBufferBytes = 128 << 10;
constexpr VkDeviceSize kMaxImageBytes = VkDeviceSize{1} << 30;
// Indices that come from zeros are small.
constexpr uint32_t kMaxElements = 1024;

bool is_dynamic_buffer(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
         type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

VkImageUsageFlags usage_of(VkDescriptorType type) {
  if (type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) return VK_IMAGE_USAGE_STORAGE_BIT;
  return type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT ? VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
                                                     : VK_IMAGE_USAGE_SAMPLED_BIT;
}

bool is_within(uint32_t first, uint32_t count, uint32_t size) {
  return first < size && (count == VK_REMAINING_MIP_LEVELS || count <= size - first);
}

}  // namespace

VkImageAspectFlags aspects_of(VkFormat format) {
  if (format < VK_FORMAT_D16_UNORM || format > VK_FORMAT_D32_SFLOAT_S8_UINT)
    return VK_IMAGE_ASPECT_COLOR_BIT;
  return (format != VK_FORMAT_S8_UINT ? VK_IMAGE_ASPECT_DEPTH_BIT : 0) |
         (format >= VK_FORMAT_S8_UINT ? VK_IMAGE_ASPECT_STENCIL_BIT : 0);
}

Resources::Resources(const Device& device) : device_(device), vk_(device.vk()) {
  zeros_ = scope_.create(
      vk_.device, vk_.CreateBuffer, vk_.DestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .size = kBufferBytes,
       .usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT});
  VkMemoryRequirements needs{};
  vk_.GetBufferMemoryRequirements(vk_.device, zeros_, &needs);
  const VkDeviceMemory memory = allocate(needs);
  void* bytes = nullptr;
  check(vk_.MapMemory(vk_.device, memory, 0, VK_WHOLE_SIZE, 0, &bytes), "map memory");
  std::memset(bytes, 0, kBufferBytes);
  check(vk_.BindBufferMemory(vk_.device, zeros_, memory, 0), "bind memory");
}

VkDeviceMemory Resources::allocate(const VkMemoryRequirements& needs) {
  allocated_ += needs.size;
  return scope_.create(
      vk_.device, vk_.AllocateMemory, vk_.FreeMemory,
      {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
       .allocationSize = needs.size,
       .memoryTypeIndex = static_cast<uint32_t>(std::countr_zero(needs.memoryTypeBits))});
}

VkImageView Resources::view_of(const VkImageCreateInfo& image, VkImageViewCreateInfo view) {
  const VkImageSubresourceRange& range = view.subresourceRange;
  if (!device_.can_create(image) || (image.flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT) != 0 ||
      !is_within(range.baseMipLevel, range.levelCount, image.mipLevels) ||
      !is_within(range.baseArrayLayer, range.layerCount, image.arrayLayers * image.extent.depth)) {
    return VK_NULL_HANDLE;
  }
  view.image = scope_.create(vk_.device, vk_.CreateImage, vk_.DestroyImage, image);
  VkMemoryRequirements needs{};
  vk_.GetImageMemoryRequirements(vk_.device, view.image, &needs);
  if (image.extent.width > kSide && allocated_ + needs.size > kMaxImageBytes) return VK_NULL_HANDLE;
  check(vk_.BindImageMemory(vk_.device, view.image, allocate(needs), 0), "bind memory");
  return scope_.create(vk_.device, vk_.CreateImageView, vk_.DestroyImageView, view);
}

VkImageView Resources::view_of(const ImageShape& shape, VkImageUsageFlags usage, uint32_t layers) {
  const bool is_cube =
      shape.type == VK_IMAGE_VIEW_TYPE_CUBE || shape.type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
  const bool is_line =
      shape.type == VK_IMAGE_VIEW_TYPE_1D || shape.type == VK_IMAGE_VIEW_TYPE_1D_ARRAY;
  const bool is_volume = shape.type == VK_IMAGE_VIEW_TYPE_3D;
  const VkImageType flat = is_line ? VK_IMAGE_TYPE_1D : VK_IMAGE_TYPE_2D;
  if (is_cube) layers = 6;
  const VkImageView view =
      view_of({.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
               .flags = is_cube ? VkImageCreateFlags{VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT} : 0,
               .imageType = is_volume ? VK_IMAGE_TYPE_3D : flat,
               .format = shape.format,
               .extent = {kSide, is_line ? 1 : kSide, is_volume ? kSide : 1},
               .mipLevels = 1,
               .arrayLayers = layers,
               .samples = shape.samples,
               .usage = usage},
              {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
               .viewType = shape.type,
               .format = shape.format,
               .subresourceRange = {aspects_of(shape.format), 0, 1, 0, layers}});
  if (view == VK_NULL_HANDLE) {
    throw Lack("images of format " + std::to_string(shape.format) + " with " +
               std::to_string(shape.samples) + " samples, for the pipeline's first use");
  }
  return view;
}

VkImageView Resources::attachment(const Pass::Attachment& attachment, uint32_t layers) {
  const bool is_colour = aspects_of(attachment.format) == VK_IMAGE_ASPECT_COLOR_BIT;
  return view_of(
      {layers > 1 ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D, attachment.format,
       attachment.samples},
      is_colour ? VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT : VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
      layers);
}

VkSampler Resources::sampler_for(const ImageShape& shape) {
  const VkFilter filter = shape.is_integer ? VK_FILTER_NEAREST : VK_FILTER_LINEAR;
  return scope_.create(vk_.device, vk_.CreateSampler, vk_.DestroySampler,
                       {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                        .magFilter = filter,
                        .minFilter = filter,
                        .compareEnable = shape.is_shadow,
                        .compareOp = VK_COMPARE_OP_LESS_OR_EQUAL});
}

VkBufferView Resources::texels_of(VkFormat format) {
  if (device_.format(format).bufferFeatures == 0)
    throw Lack("texel buffers of format " + std::to_string(format));
  return scope_.create(vk_.device, vk_.CreateBufferView, vk_.DestroyBufferView,
                       {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                        .buffer = zeros_,
                        .format = format,
                        .range = VK_WHOLE_SIZE});
}

Resources::Contents Resources::fill(const VkDescriptorSetLayoutBinding& binding, Slot slot,
                                    const ImageShape& shape,
                                    std::span<const DescriptorInfo> recorded) {
  const VkDescriptorType type = binding.descriptorType;
  const uint32_t count = std::min(binding.descriptorCount, kMaxElements);
  const VkDeviceSize range =
      std::min<VkDeviceSize>(kBufferBytes, device_.limits().maxUniformBufferRange);
  Contents contents{{count, {.imageLayout = VK_IMAGE_LAYOUT_GENERAL}},
                    {count, {zeros_, 0, range}},
                    {count, VK_NULL_HANDLE}};
  for (const DescriptorInfo& given : recorded) {
    if (Slot{given.set, given.binding} != slot || given.element >= count) continue;
    contents.images[given.element].sampler = given.sampler;
    // The set may have been left over from another layout.
    if (has_image(type) && given.pImage && given.pView &&
        (given.pImage->usage & usage_of(type)) != 0)
      contents.images[given.element].imageView = view_of(*given.pImage, *given.pView);
    if (given.texelFormat != VK_FORMAT_UNDEFINED)
      contents.texels[given.element] = texels_of(given.texelFormat);
  }

  // The driver compiles for each view that is made, so none is made until it is needed.
  VkDescriptorImageInfo common{};
  VkBufferView common_texels = VK_NULL_HANDLE;
  const auto complete = [](auto& handle, auto& shared, auto make) {
    if (handle == VK_NULL_HANDLE) handle = shared != VK_NULL_HANDLE ? shared : shared = make();
  };
  for (uint32_t i = 0; i < count; ++i) {
    VkDescriptorImageInfo& image = contents.images[i];
    if (has_sampler(type) && binding.pImmutableSamplers == nullptr)
      complete(image.sampler, common.sampler, [&] { return sampler_for(shape); });
    if (has_image(type))
      complete(image.imageView, common.imageView, [&] { return view_of(shape, usage_of(type)); });
    if (has_texels(type))
      complete(contents.texels[i], common_texels, [&] { return texels_of(shape.format); });
  }
  return contents;
}

VkDescriptorSet Resources::allocate_set(VkDescriptorSetLayout layout,
                                        const VkDescriptorSetLayoutCreateInfo& info) {
  std::vector<VkDescriptorPoolSize> sizes{{VK_DESCRIPTOR_TYPE_SAMPLER, 1}};
  // Only the last binding can have a variable count.
  VkDescriptorSetLayoutBinding last{};
  for (const auto& binding : span_of(info.pBindings, info.bindingCount)) {
    if (binding.descriptorCount != 0)
      sizes.push_back({binding.descriptorType, binding.descriptorCount});
    if (binding.binding >= last.binding) last = binding;
  }
  const VkDescriptorPoolInlineUniformBlockCreateInfo blocks{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_INLINE_UNIFORM_BLOCK_CREATE_INFO,
      .maxInlineUniformBlockBindings = info.bindingCount};
  const bool is_updated_late =
      (info.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT) != 0;
  const VkDescriptorPool pool = scope_.create(
      vk_.device, vk_.CreateDescriptorPool, vk_.DestroyDescriptorPool,
      {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, &blocks,
       is_updated_late
           ? VkDescriptorPoolCreateFlags{VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT}
           : 0,
       1, static_cast<uint32_t>(sizes.size()), sizes.data()});
  const uint32_t count = std::min(last.descriptorCount, kMaxElements);
  const VkDescriptorSetVariableDescriptorCountAllocateInfo variable{
      VK_STRUCTURE_TYPE_DESCRIPTOR_SET_VARIABLE_DESCRIPTOR_COUNT_ALLOCATE_INFO, nullptr, 1, &count};
  const VkDescriptorSetAllocateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            count != 0 ? &variable : nullptr, pool, 1, &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vk_.AllocateDescriptorSets(vk_.device, &request, &set), "allocate a descriptor set");
  return set;
}

bool Resources::can_fill(const Objects& objects, VkPipelineLayout layout) {
  const VkPipelineLayoutCreateInfo& info = *facts_of(objects.layouts, layout, "layout");
  for (const auto handle : span_of(info.pSetLayouts, info.setLayoutCount)) {
    if (handle == VK_NULL_HANDLE) continue;
    const VkDescriptorSetLayoutCreateInfo& set = *objects.set_layouts.at(handle);
    if ((set.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT) != 0) return false;
    for (const auto& binding : span_of(set.pBindings, set.bindingCount)) {
      if (binding.descriptorType > VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) return false;
    }
  }
  return true;
}

void Resources::bind(VkCommandBuffer commands, VkPipelineBindPoint point, const Objects& objects,
                     VkPipelineLayout layout, const std::map<Slot, ImageShape>& shapes,
                     std::span<const DescriptorInfo> recorded) {
  const VkPipelineLayoutCreateInfo& whole = *objects.layouts.at(layout);
  for (uint32_t number = 0; number < whole.setLayoutCount; ++number) {
    if (whole.pSetLayouts[number] == VK_NULL_HANDLE) continue;
    const VkDescriptorSetLayoutCreateInfo& info =
        *objects.set_layouts.at(whole.pSetLayouts[number]);
    const bool is_pushed =
        (info.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR) != 0;
    const VkDescriptorSet set =
        is_pushed ? VK_NULL_HANDLE : allocate_set(whole.pSetLayouts[number], info);

    std::deque<Contents> contents;
    std::vector<VkWriteDescriptorSet> writes;
    std::vector<uint32_t> offsets;
    for (const auto& binding : span_of(info.pBindings, info.bindingCount)) {
      const VkDescriptorType type = binding.descriptorType;
      if (binding.descriptorCount == 0 || type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) continue;
      const Slot slot{number, binding.binding};
      const Contents& filled = contents.emplace_back(
          fill(binding, slot, shapes.contains(slot) ? shapes.at(slot) : ImageShape(), recorded));
      writes.push_back({VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, binding.binding, 0,
                        static_cast<uint32_t>(filled.images.size()), type, filled.images.data(),
                        filled.buffers.data(), filled.texels.data()});
      if (is_dynamic_buffer(type)) offsets.resize(offsets.size() + filled.buffers.size());
    }
    if (is_pushed) {
      if (vk_.CmdPushDescriptorSetKHR == nullptr) throw Lack("push descriptors");
      vk_.CmdPushDescriptorSetKHR(commands, point, layout, number, writes.size(), writes.data());
    } else {
      vk_.UpdateDescriptorSets(vk_.device, writes.size(), writes.data(), 0, nullptr);
      vk_.CmdBindDescriptorSets(commands, point, layout, number, 1, &set, offsets.size(),
                                offsets.data());
    }
  }
}

}  // namespace kiln::vulkan
