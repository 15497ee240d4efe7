#include "vulkan/replay/support.h"

#include <bit>

#define KILN_CHECK_LIMIT(limits, name, wanted) check_limit(#name, (limits).name, wanted)

namespace kiln::vulkan {
namespace {

void check_limit(const char* name, uint64_t limit, uint64_t wanted) {
  if (wanted > limit) {
    throw Lack(std::string("a ") + name + " of " + std::to_string(wanted) + "; it has " +
               std::to_string(limit));
  }
}

void require_if(const Device& device, bool is_used, Need feature) {
  if (is_used) device.require(feature);
}

void check_attachment_format(const Device& device, VkFormat format) {
  constexpr VkFormatFeatureFlags kUses =
      VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT | VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT;
  if (format != VK_FORMAT_UNDEFINED && (device.format(format).optimalTilingFeatures & kUses) == 0)
    throw Lack("attachments of format " + std::to_string(format));
}

void check_samples(const Device& device, VkSampleCountFlags samples) {
  const VkPhysicalDeviceLimits& limits = device.limits();
  if ((samples & ~(limits.framebufferColorSampleCounts | limits.framebufferDepthSampleCounts |
                   limits.framebufferNoAttachmentsSampleCounts)) != 0) {
    throw Lack(std::to_string(samples) + " samples to a pixel");
  }
}

void check_views(const Device& device, uint32_t mask) {
  if (mask == 0) return;
  device.require("multiview");
  KILN_CHECK_LIMIT(device.query<VkPhysicalDeviceMultiviewProperties>(
                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MULTIVIEW_PROPERTIES),
                   maxMultiviewViewCount, std::bit_width(mask));
}

void check_subgroup_size(const Device& device, const VkPipelineShaderStageCreateInfo& stage) {
  const auto* size = Chain(stage).find<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
  if (size == nullptr) return;
  const auto offered = device.query<VkPhysicalDeviceSubgroupSizeControlProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  if (size->requiredSubgroupSize < offered.minSubgroupSize ||
      size->requiredSubgroupSize > offered.maxSubgroupSize ||
      (offered.requiredSubgroupSizeStages & stage.stage) == 0) {
    throw Lack("subgroups of " + std::to_string(size->requiredSubgroupSize) + " in that stage");
  }
}

void check_stage(const Device& device, const Objects& objects,
                 const VkPipelineShaderStageCreateInfo& stage) {
  const auto& entries = facts_of(objects.shaders, stage.module, "module for a stage").entry_points;
  const auto entry = std::ranges::find_if(entries, [&](const auto& other) {
    return other.second.stage == stage.stage && other.second.name == stage.pName;
  });
  if (entry == entries.end()) refuse_invalid("a module lacks the entry point of its stage");
  if (const VkSpecializationInfo* constants = stage.pSpecializationInfo) {
    for (const auto& constant : span_of(constants->pMapEntries, constants->mapEntryCount)) {
      if (constant.size > constants->dataSize ||
          constant.offset > constants->dataSize - constant.size)
        refuse_invalid("a specialisation constant lies outside the pipeline's data");
    }
  }
  require_if(device, stage.stage == VK_SHADER_STAGE_TASK_BIT_EXT, "taskShader");
  require_if(device, stage.stage == VK_SHADER_STAGE_MESH_BIT_EXT, "meshShader");
  check_subgroup_size(device, stage);
  if (stage.stage != VK_SHADER_STAGE_COMPUTE_BIT) return;
  const auto [x, y, z] = entry->second.workgroup;
  KILN_CHECK_LIMIT(device.limits(), maxComputeWorkGroupSize[0], x);
  KILN_CHECK_LIMIT(device.limits(), maxComputeWorkGroupSize[1], y);
  KILN_CHECK_LIMIT(device.limits(), maxComputeWorkGroupSize[2], z);
  KILN_CHECK_LIMIT(device.limits(), maxComputeWorkGroupInvocations, uint64_t{x} * y * z);
}

void check_state(const Device& device, const VkPipelineVertexInputStateCreateInfo& input) {
  const VkPhysicalDeviceLimits& limits = device.limits();
  for (const auto& binding :
       span_of(input.pVertexBindingDescriptions, input.vertexBindingDescriptionCount)) {
    KILN_CHECK_LIMIT(limits, maxVertexInputBindings, binding.binding + uint64_t{1});
    KILN_CHECK_LIMIT(limits, maxVertexInputBindingStride, binding.stride);
  }
  for (const auto& attribute :
       span_of(input.pVertexAttributeDescriptions, input.vertexAttributeDescriptionCount)) {
    KILN_CHECK_LIMIT(limits, maxVertexInputBindings, attribute.binding + uint64_t{1});
    KILN_CHECK_LIMIT(limits, maxVertexInputAttributes, attribute.location + uint64_t{1});
    KILN_CHECK_LIMIT(limits, maxVertexInputAttributeOffset, attribute.offset);
    if ((device.format(attribute.format).bufferFeatures & VK_FORMAT_FEATURE_VERTEX_BUFFER_BIT) == 0)
      throw Lack("vertex attributes of format " + std::to_string(attribute.format));
  }
}

void check_state(const Device& device, const VkPipelineInputAssemblyStateCreateInfo& assembly) {
  require_if(device,
             assembly.topology >= VK_PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY &&
                 assembly.topology <= VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP_WITH_ADJACENCY,
             "geometryShader");
  require_if(device, assembly.topology == VK_PRIMITIVE_TOPOLOGY_PATCH_LIST, "tessellationShader");
}

void check_state(const Device& device, const VkPipelineTessellationStateCreateInfo& patches) {
  KILN_CHECK_LIMIT(device.limits(), maxTessellationPatchSize, patches.patchControlPoints);
}

void check_state(const Device& device, const VkPipelineViewportStateCreateInfo& viewports) {
  KILN_CHECK_LIMIT(device.limits(), maxViewports,
                   std::max(viewports.viewportCount, viewports.scissorCount));
}

void check_state(const Device& device, const VkPipelineRasterizationStateCreateInfo& raster) {
  require_if(device, raster.depthClampEnable, "depthClamp");
  require_if(device, raster.polygonMode != VK_POLYGON_MODE_FILL, "fillModeNonSolid");
}

void check_state(const Device& device, const VkPipelineMultisampleStateCreateInfo& samples) {
  check_samples(device, samples.rasterizationSamples);
  require_if(device, samples.sampleShadingEnable, "sampleRateShading");
  require_if(device, samples.alphaToOneEnable, "alphaToOne");
}

void check_state(const Device& device, const VkPipelineDepthStencilStateCreateInfo& depth) {
  require_if(device, depth.depthBoundsTestEnable, "depthBounds");
}

void check_state(const Device& device, const VkPipelineColorBlendStateCreateInfo& blend) {
  KILN_CHECK_LIMIT(device.limits(), maxColorAttachments, blend.attachmentCount);
  require_if(device, blend.logicOpEnable, "logicOp");
  for (const auto& target : span_of(blend.pAttachments, blend.attachmentCount)) {
    const VkBlendFactor last = std::max({target.srcColorBlendFactor, target.dstColorBlendFactor,
                                         target.srcAlphaBlendFactor, target.dstAlphaBlendFactor});
    require_if(device, target.blendEnable && last >= VK_BLEND_FACTOR_SRC1_COLOR, "dualSrcBlend");
  }
}

void check_state(const Device& device, const VkPipelineRenderingCreateInfo& rendering) {
  KILN_CHECK_LIMIT(device.limits(), maxColorAttachments, rendering.colorAttachmentCount);
  for (const VkFormat format :
       span_of(rendering.pColorAttachmentFormats, rendering.colorAttachmentCount)) {
    check_attachment_format(device, format);
  }
  check_attachment_format(device, rendering.depthAttachmentFormat);
  check_attachment_format(device, rendering.stencilAttachmentFormat);
  check_views(device, rendering.viewMask);
}

template <typename... State>
void check_states(const Device& device, const State*... states) {
  ((states != nullptr ? check_state(device, *states) : void()), ...);
}

// Counts the descriptors of sets that the plain limits apply to.
class DescriptorCounter {
 public:
  DescriptorCounter(const Objects& objects, const VkPipelineLayoutCreateInfo& layout) {
    for (const auto handle : span_of(layout.pSetLayouts, layout.setLayoutCount)) {
      if (handle == VK_NULL_HANDLE) continue;
      const auto& set = *facts_of(objects.set_layouts, handle, "set layout");
      if ((set.flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT) == 0)
        bindings_.insert(bindings_.end(), set.pBindings, set.pBindings + set.bindingCount);
    }
  }

  uint64_t count(VkShaderStageFlags stages, std::initializer_list<VkDescriptorType> types) const {
    uint64_t sum = 0;
    for (const VkDescriptorSetLayoutBinding& binding : bindings_) {
      if ((binding.stageFlags & stages) != 0 &&
          std::ranges::count(types, binding.descriptorType) != 0)
        sum += binding.descriptorCount;
    }
    return sum;
  }

 private:
  std::vector<VkDescriptorSetLayoutBinding> bindings_;
};

}  // namespace

void check_support(const Device& device, const VkSamplerCreateInfo& sampler) {
  require_if(device, sampler.anisotropyEnable, "samplerAnisotropy");
}

void check_support(const Device& device, const VkDescriptorSetLayoutCreateInfo& layout) {
  // Drivers keep an array as long as the highest binding.
  constexpr uint32_t kMaxBinding = 1 << 20;
  for (const auto& binding : span_of(layout.pBindings, layout.bindingCount)) {
    if (binding.binding > kMaxBinding) refuse_over_limit("a binding's number is over 2^20");
  }
  if (device.vk().GetDescriptorSetLayoutSupport == nullptr) return;
  VkDescriptorSetLayoutSupport answer{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_SUPPORT};
  device.vk().GetDescriptorSetLayoutSupport(device.vk().device, &layout, &answer);
  if (!answer.supported) throw Lack("room for one of the set layouts");
}

void check_support(const Device& device, const Pass& pass) {
  for (const Pass::Attachment& attachment : pass.attachments) {
    check_attachment_format(device, attachment.format);
    check_samples(device, attachment.samples);
  }
  const auto check_number = [&](uint32_t number) {
    if (number != VK_ATTACHMENT_UNUSED && number >= pass.attachments.size())
      refuse_invalid("a subpass uses an attachment that its render pass lacks");
  };
  for (const Pass::Subpass& subpass : pass.subpasses) {
    std::ranges::for_each(subpass.colours, check_number);
    std::ranges::for_each(subpass.inputs_and_resolves, check_number);
    check_number(subpass.depth);
    KILN_CHECK_LIMIT(device.limits(), maxColorAttachments, subpass.colours.size());
    check_views(device, subpass.view_mask);
  }
}

void check_support(const Device& device, const Objects& objects,
                   const VkPipelineLayoutCreateInfo& layout) {
  const VkPhysicalDeviceLimits& limits = device.limits();
  KILN_CHECK_LIMIT(limits, maxBoundDescriptorSets, layout.setLayoutCount);
  for (const auto& range : span_of(layout.pPushConstantRanges, layout.pushConstantRangeCount))
    KILN_CHECK_LIMIT(limits, maxPushConstantsSize, uint64_t{range.offset} + range.size);

  const DescriptorCounter counter(objects, layout);
  KILN_CHECK_LIMIT(limits, maxDescriptorSetUniformBuffersDynamic,
                   counter.count(~0U, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC}));
  KILN_CHECK_LIMIT(limits, maxDescriptorSetStorageBuffersDynamic,
                   counter.count(~0U, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC}));
  for (VkShaderStageFlags stage = 1; stage <= VK_SHADER_STAGE_MESH_BIT_EXT; stage <<= 1) {
    KILN_CHECK_LIMIT(limits, maxPerStageDescriptorSamplers,
                     counter.count(stage, {VK_DESCRIPTOR_TYPE_SAMPLER,
                                           VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER}));
    KILN_CHECK_LIMIT(limits, maxPerStageDescriptorUniformBuffers,
                     counter.count(stage, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                                           VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC}));
    KILN_CHECK_LIMIT(limits, maxPerStageDescriptorStorageBuffers,
                     counter.count(stage, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                           VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC}));
    KILN_CHECK_LIMIT(limits, maxPerStageDescriptorSampledImages,
                     counter.count(stage, {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
                                           VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                                           VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER}));
    KILN_CHECK_LIMIT(limits, maxPerStageDescriptorStorageImages,
                     counter.count(stage, {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                                           VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER}));
  }
}

void check_support(const Device& device, const Objects& objects,
                   const VkGraphicsPipelineCreateInfo& pipeline) {
  if (pipeline.stageCount != 0 && pipeline.pStages == nullptr)
    refuse_invalid("the pipeline's stages are missing");
  for (const auto& stage : span_of(pipeline.pStages, pipeline.stageCount))
    check_stage(device, objects, stage);
  if (pipeline.renderPass != VK_NULL_HANDLE &&
      pipeline.subpass >=
          facts_of(objects.passes, pipeline.renderPass, "render pass").subpasses.size()) {
    refuse_invalid("the pipeline's render pass lacks its subpass");
  }
  const bool is_whole = parts_of(pipeline) == ~0U;
  if (is_whole) facts_of(objects.layouts, pipeline.layout, "layout");
  if (is_whole && pipeline.stageCount == 0) refuse_invalid("the pipeline has no stage");
  require_if(device, is_whole && pipeline.renderPass == VK_NULL_HANDLE, "dynamicRendering");
  require_if(device, !is_whole, "graphicsPipelineLibrary");
  require_if(device, is_dynamic(pipeline, VK_DYNAMIC_STATE_LOGIC_OP_EXT),
             "extendedDynamicState2LogicOp");
  require_if(device, is_dynamic(pipeline, VK_DYNAMIC_STATE_PATCH_CONTROL_POINTS_EXT),
             "extendedDynamicState2PatchControlPoints");
  check_states(device, pipeline.pVertexInputState, pipeline.pInputAssemblyState,
               pipeline.pTessellationState, pipeline.pViewportState, pipeline.pRasterizationState,
               pipeline.pMultisampleState, pipeline.pDepthStencilState, pipeline.pColorBlendState,
               pipeline.renderPass == VK_NULL_HANDLE ? rendering_of(pipeline) : nullptr);
}

void check_support(const Device& device, const Objects& objects,
                   const VkComputePipelineCreateInfo& pipeline) {
  facts_of(objects.layouts, pipeline.layout, "layout");
  check_stage(device, objects, pipeline.stage);
}

void check_support(const Device& device, const Objects& objects,
                   const VkRayTracingPipelineCreateInfoKHR& pipeline) {
  device.require("rayTracingPipeline");
  facts_of(objects.layouts, pipeline.layout, "layout");
  for (const auto& stage : span_of(pipeline.pStages, pipeline.stageCount))
    check_stage(device, objects, stage);
  KILN_CHECK_LIMIT(device.query<VkPhysicalDeviceRayTracingPipelinePropertiesKHR>(
                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR),
                   maxRayRecursionDepth, pipeline.maxPipelineRayRecursionDepth);
}

}  // namespace kiln::vulkan
