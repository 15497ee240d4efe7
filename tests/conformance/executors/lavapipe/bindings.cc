#include "tests/conformance/executors/lavapipe/bindings.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "compiler_core/support/refusal.h"

namespace kiln::conformance::lavapipe {
namespace {

using exec::Binding;
using exec::ImageDim;
using exec::ResourceKind;

constexpr const char* kMixedTypes = "variables of different types share a binding";
constexpr uint32_t kMaxDeclaredDescriptors = 4096;

// The one way in which the shader declares a binding.
Binding declaration_of(const exec::Interface& interface, const exec::BoundResources& bound) {
  const auto type_of = [](const Binding& binding) {
    return std::tuple(binding.dim, binding.arrayed, binding.texel, binding.format);
  };
  std::optional<Binding> found;
  for (const Binding& binding : interface.bindings) {
    if (binding.set != bound.set || binding.binding != bound.binding || binding.kind != bound.kind)
      continue;
    if (found && type_of(*found) != type_of(binding)) {
      refuse_unsupported(kMixedTypes);
    }
    found = binding;
  }
  if (found->multisampled) refuse_unsupported("multisampled images cannot be filled by copying");
  if (found->dim == ImageDim::kRect) refuse_unsupported("Vulkan has no rectangle textures");
  return *found;
}

VkDescriptorType descriptor_type(const Binding& binding) {
  if (binding.dim == ImageDim::kBuffer) {
    return binding.kind == ResourceKind::kStorageImage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER
                                                       : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
  }
  switch (binding.kind) {
    case ResourceKind::kUniformBuffer: return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    case ResourceKind::kStorageBuffer: return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    case ResourceKind::kSampler: return VK_DESCRIPTOR_TYPE_SAMPLER;
    case ResourceKind::kSampledImage: return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    case ResourceKind::kCombinedImageSampler: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    case ResourceKind::kStorageImage: return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    case ResourceKind::kAtomicCounters:
    case ResourceKind::kInputAttachment: break;
  }
  refuse_unsupported("the check does not bind " + std::string(name_of(binding.kind)) +
                     " in Vulkan");
}

// A sampler and an image may share a binding, and then have one descriptor.
VkDescriptorType joint_type(VkDescriptorType a, VkDescriptorType b) {
  if (a == b) return a;
  if (std::max(a, b) != VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE) {
    refuse_unsupported(kMixedTypes);
  }
  return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

VkImageViewType view_type(const Binding& binding) {
  switch (binding.dim) {
    case ImageDim::k1d:
      return binding.arrayed ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
    case ImageDim::k3d: return VK_IMAGE_VIEW_TYPE_3D;
    case ImageDim::kCube:
      return binding.arrayed ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
    default: return binding.arrayed ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D;
  }
}

VkImageCreateInfo describe_image(const Binding& binding, const exec::Image& image) {
  const bool is_cube = binding.dim == ImageDim::kCube;
  const bool is_storage = binding.kind == ResourceKind::kStorageImage;
  return {.flags = is_cube ? VkImageCreateFlags{VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT} : 0,
          .imageType = is_cube ? VK_IMAGE_TYPE_2D : static_cast<VkImageType>(binding.dim),
          .format = static_cast<VkFormat>(image.format),
          .extent = {image.width, image.height, image.depth},
          .mipLevels = image.levels,
          .arrayLayers = image.layers,
          .usage = is_storage ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT};
}

// Kiln numbers filters, address modes and comparisons as Vulkan does.
VkSamplerCreateInfo describe_sampler(const exec::Sampler& sampler, const Usage& usage) {
  if (usage.with_reference && usage.without_reference) {
    refuse_unsupported("one sampler is used both with and without a depth reference");
  }
  return {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
          .magFilter = static_cast<VkFilter>(sampler.mag_filter),
          .minFilter = static_cast<VkFilter>(sampler.min_filter),
          .mipmapMode = static_cast<VkSamplerMipmapMode>(sampler.mip_filter),
          .addressModeU = static_cast<VkSamplerAddressMode>(sampler.address[0]),
          .addressModeV = static_cast<VkSamplerAddressMode>(sampler.address[1]),
          .addressModeW = static_cast<VkSamplerAddressMode>(sampler.address[2]),
          .mipLodBias = sampler.lod_bias,
          .compareEnable = usage.with_reference,
          .compareOp = static_cast<VkCompareOp>(sampler.compare),
          .minLod = sampler.min_lod,
          .maxLod = sampler.max_lod,
          .borderColor = sampler.border[0] != 0 ? VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
                                                : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
}

}  // namespace

Bindings::Bindings(const Device& device, const exec::Interface& interface, const Scenario& scenario)
    : device_(device), scenario_(scenario) {
  if (scenario.memory[kPushBlock].size() > device.limits().maxPushConstantsSize) {
    refuse_unsupported("it has more push constants than lavapipe allows");
  }
  for_each_resource(scenario.job, [&](const auto& bound, const auto& resource, size_t block) {
    const Binding binding = declaration_of(interface, bound);
    if (binding.set >= device.limits().maxBoundDescriptorSets ||
        binding.count > kMaxDeclaredDescriptors) {
      refuse_unsupported("it has more sets or descriptors than lavapipe allows");
    }
    sets_.resize(std::max<size_t>(sets_.size(), binding.set + 1));
    const VkDescriptorType type = descriptor_type(binding);
    Entry& entry = sets_[binding.set].try_emplace(binding.binding, Entry{type}).first->second;
    entry.type = joint_type(entry.type, type);
    entry.declared_count = std::max(
        {entry.declared_count, binding.count, static_cast<uint32_t>(bound.elements.size())});
    const size_t index = &resource - bound.elements.data();
    entry.elements.resize(std::max(entry.elements.size(), index + 1));
    const Usage& usage = scenario.usages[&bound - scenario.job.resources.data()];
    fill(entry.elements[index], binding, usage, resource, block);
  });
}

void Bindings::fill(Element& element, const Binding& binding, const Usage& usage,
                    const exec::Resource& resource, size_t block) {
  const Block& contents = scenario_.memory[block];
  if (binding.kind == ResourceKind::kUniformBuffer &&
      contents.size() > device_.limits().maxUniformBufferRange) {
    refuse_unsupported("a uniform buffer is larger than lavapipe allows");
  }
  if (exec::is_buffer(binding.kind) || binding.dim == ImageDim::kBuffer) {
    buffers_[block] = device_.make_buffer(contents);
    element.buffer = {buffers_[block].handle, 0, VK_WHOLE_SIZE};
    if (binding.dim != ImageDim::kBuffer) return;
    element.texel_buffer =
        device_.create(vkCreateBufferView, {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                            .buffer = element.buffer.buffer,
                                            .format = static_cast<VkFormat>(resource.image.format),
                                            .range = VK_WHOLE_SIZE});
    return;
  }
  if (binding.kind == ResourceKind::kSampler ||
      binding.kind == ResourceKind::kCombinedImageSampler) {
    element.image.sampler =
        device_.create(vkCreateSampler, describe_sampler(resource.sampler, usage));
  }
  if (binding.kind == ResourceKind::kSampler) return;
  const Image image =
      device_.make_image(describe_image(binding, resource.image), view_type(binding), contents);
  element.image.imageView = image.view;
  element.image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
  buffers_[block] = image.texels;
  if (binding.kind == ResourceKind::kStorageImage) storage_images_.push_back(image);
}

uint32_t Bindings::add_storage_buffer(const Buffer& buffer) {
  const uint32_t binding = sets_[0].empty() ? 0 : sets_[0].rbegin()->first + 1;
  sets_[0][binding] = {
      VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, {{.buffer = {buffer.handle, 0, VK_WHOLE_SIZE}}}};
  return binding;
}

VkDescriptorSetLayout Bindings::make_layout(const Set& set) const {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (const auto& [binding, entry] : set) {
    bindings.push_back({binding, entry.type, entry.declared_count, VK_SHADER_STAGE_ALL});
  }
  return device_.create(vkCreateDescriptorSetLayout,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                         .bindingCount = static_cast<uint32_t>(bindings.size()),
                         .pBindings = bindings.data()});
}

VkDescriptorSet Bindings::make_set(const Set& set, VkDescriptorSetLayout layout) const {
  std::vector<VkDescriptorPoolSize> sizes;
  for (const auto& [binding, entry] : set) sizes.push_back({entry.type, entry.declared_count});
  const VkDescriptorSetAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = device_.create(vkCreateDescriptorPool,
                                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = 1,
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()}),
      .descriptorSetCount = 1,
      .pSetLayouts = &layout};
  VkDescriptorSet handle = VK_NULL_HANDLE;
  require(vkAllocateDescriptorSets(device_.handle(), &allocation, &handle));

  for (const auto& [binding, entry] : set) {
    // Elements that the scenario lacks repeat its last. A run that uses them is not compared.
    for (uint32_t i = 0; i < entry.declared_count; ++i) {
      const Element& element = entry.elements[std::min<size_t>(i, entry.elements.size() - 1)];
      const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       .dstSet = handle,
                                       .dstBinding = binding,
                                       .dstArrayElement = i,
                                       .descriptorCount = 1,
                                       .descriptorType = entry.type,
                                       .pImageInfo = &element.image,
                                       .pBufferInfo = &element.buffer,
                                       .pTexelBufferView = &element.texel_buffer};
      vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
    }
  }
  return handle;
}

VkPipelineLayout Bindings::bind(VkPipelineBindPoint point) const {
  std::vector<VkDescriptorSetLayout> layouts;
  std::vector<VkDescriptorSet> handles;
  for (const Set& set : sets_) {
    layouts.push_back(make_layout(set));
    handles.push_back(make_set(set, layouts.back()));
  }
  const Block& push = scenario_.memory[kPushBlock];
  const VkPushConstantRange range{VK_SHADER_STAGE_ALL, 0, static_cast<uint32_t>(push.size())};
  VkPipelineLayout layout = device_.create(vkCreatePipelineLayout,
                                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .setLayoutCount = static_cast<uint32_t>(layouts.size()),
                                            .pSetLayouts = layouts.data(),
                                            .pushConstantRangeCount = push.empty() ? 0U : 1U,
                                            .pPushConstantRanges = &range});
  vkCmdBindDescriptorSets(device_.commands(), point, layout, 0, handles.size(), handles.data(), 0,
                          nullptr);
  if (!push.empty()) {
    vkCmdPushConstants(device_.commands(), layout, range.stageFlags, 0, range.size, push.data());
  }
  return layout;
}

Memory Bindings::finish() const {
  for (const Image& image : storage_images_) device_.read_back(image);
  device_.submit_and_wait();
  Memory memory = scenario_.memory;
  for (const auto& [block, buffer] : buffers_)
    std::ranges::copy(buffer.bytes, memory[block].begin());
  return memory;
}

}  // namespace kiln::conformance::lavapipe
