#include "vulkan/layer/ignored.h"

namespace kiln::vulkan {
namespace {

class GraphicsRules {
 public:
  explicit GraphicsRules(const VkGraphicsPipelineCreateInfo& info) : info_(info) {}

  Ignored apply(const Pass* pass) {
    const VkShaderStageFlags stages = keep_stages();
    const bool has_input = has(VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT) &&
                           (stages & VK_SHADER_STAGE_MESH_BIT_EXT) == 0;
    keep_if(has_input && !is_dynamic(info_, VK_DYNAMIC_STATE_VERTEX_INPUT_EXT),
            info_.pVertexInputState);
    keep_if(has_input, info_.pInputAssemblyState);
    keep_if((stages & VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT) != 0, info_.pTessellationState);

    const bool discards = keep_if(has_geometry_, info_.pRasterizationState) &&
                          info_.pRasterizationState->rasterizerDiscardEnable &&
                          !is_dynamic(info_, VK_DYNAMIC_STATE_RASTERIZER_DISCARD_ENABLE);
    if (keep_if(has_geometry_ && !discards, info_.pViewportState))
      keep_viewports(*info_.pViewportState);
    if (keep_if((has_fragments_ || has_output_) && !discards, info_.pMultisampleState))
      keep_samples(*info_.pMultisampleState);

    const Attachments attachments = keep_attachments(pass);
    keep_if(has_fragments_ && !discards && attachments.has_depth, info_.pDepthStencilState);
    if (keep_if(has_output_ && !discards && attachments.has_colour, info_.pColorBlendState))
      keep_blending(*info_.pColorBlendState);
    if (const auto* rectangles = Chain(info_).find<VkPipelineDiscardRectangleStateCreateInfoEXT>(
            VK_STRUCTURE_TYPE_PIPELINE_DISCARD_RECTANGLE_STATE_CREATE_INFO_EXT)) {
      keep_unless_dynamic(VK_DYNAMIC_STATE_DISCARD_RECTANGLE_EXT, rectangles->pDiscardRectangles);
    }
    return std::move(ignored_);
  }

 private:
  struct Attachments {
    bool has_colour = false;
    bool has_depth = false;
  };

  bool has(VkGraphicsPipelineLibraryFlagBitsEXT part) const {
    return (parts_of(info_) & part) != 0;
  }

  // Returns whether the member is in use and is not null.
  template <typename Field>
  bool keep_if(bool is_used, const Field& field) {
    if (!is_used) ignored_.push_back(static_cast<const void*>(&field));
    if constexpr (std::is_pointer_v<Field>) return is_used && field != nullptr;
    return is_used;
  }

  template <typename Field>
  void keep_unless_dynamic(VkDynamicState state, const Field& field) {
    keep_if(!is_dynamic(info_, state), field);
  }

  VkShaderStageFlags keep_stages() {
    const bool has_shaders = has_geometry_ || has_fragments_;
    keep_if(has_shaders || !libraries_of(info_).empty(), info_.layout);
    keep_if(has_shaders, info_.stageCount);
    VkShaderStageFlags stages = 0;
    if (!keep_if(has_shaders, info_.pStages)) return stages;
    for (const auto& stage : span_of(info_.pStages, info_.stageCount)) stages |= stage.stage;
    return stages;
  }

  void keep_viewports(const VkPipelineViewportStateCreateInfo& state) {
    keep_unless_dynamic(VK_DYNAMIC_STATE_VIEWPORT, state.pViewports);
    keep_unless_dynamic(VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT, state.pViewports);
    keep_unless_dynamic(VK_DYNAMIC_STATE_SCISSOR, state.pScissors);
    keep_unless_dynamic(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT, state.pScissors);
#ifdef VK_EXT_depth_clamp_control
    if (const auto* clamp = Chain(state).find<VkPipelineViewportDepthClampControlCreateInfoEXT>(
            VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_DEPTH_CLAMP_CONTROL_CREATE_INFO_EXT)) {
      keep_if(clamp->depthClampMode == VK_DEPTH_CLAMP_MODE_USER_DEFINED_RANGE_EXT,
              clamp->pDepthClampRange);
      keep_unless_dynamic(VK_DYNAMIC_STATE_DEPTH_CLAMP_RANGE_EXT, clamp->pDepthClampRange);
    }
#endif
  }

  void keep_samples(const VkPipelineMultisampleStateCreateInfo& state) {
    keep_unless_dynamic(VK_DYNAMIC_STATE_SAMPLE_MASK_EXT, state.pSampleMask);
    if (const auto* locations = Chain(state).find<VkPipelineSampleLocationsStateCreateInfoEXT>(
            VK_STRUCTURE_TYPE_PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT)) {
      keep_if(locations->sampleLocationsEnable ||
                  is_dynamic(info_, VK_DYNAMIC_STATE_SAMPLE_LOCATIONS_ENABLE_EXT),
              locations->sampleLocationsInfo);
      keep_unless_dynamic(VK_DYNAMIC_STATE_SAMPLE_LOCATIONS_EXT, locations->sampleLocationsInfo);
    }
  }

  Attachments keep_attachments(const Pass* pass) {
    const bool is_rendering =
        !keep_if(has_geometry_ || has_fragments_ || has_output_, info_.renderPass);
    const VkPipelineRenderingCreateInfo* rendering = rendering_of(info_);
    if (rendering != nullptr) keep_if(is_rendering, *rendering);
#ifdef VK_KHR_dynamic_rendering_local_read
    for (const VkBaseInStructure& link : Chain(info_)) {
      if (link.sType == VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_LOCATION_INFO_KHR ||
          link.sType == VK_STRUCTURE_TYPE_RENDERING_INPUT_ATTACHMENT_INDEX_INFO_KHR) {
        keep_if(is_rendering && (has_fragments_ || has_output_), link);
      }
    }
#endif
    if (!is_rendering) {
      if (pass == nullptr || info_.subpass >= pass->subpasses.size()) return {};
      const Pass::Subpass& subpass = pass->subpasses[info_.subpass];
      const auto is_used = [](uint32_t number) { return number != VK_ATTACHMENT_UNUSED; };
      return {std::ranges::any_of(subpass.colours, is_used), is_used(subpass.depth)};
    }
    if (rendering == nullptr) return {.has_depth = !has_output_};
    keep_if(has_output_, rendering->colorAttachmentCount);
    keep_if(has_output_, rendering->pColorAttachmentFormats);
    keep_if(has_output_, rendering->depthAttachmentFormat);
    keep_if(has_output_, rendering->stencilAttachmentFormat);
    // Without its outputs, a fragment shader has to allow for a depth attachment.
    if (!has_output_) return {.has_depth = true};
    const auto is_used = [](VkFormat format) { return format != VK_FORMAT_UNDEFINED; };
    return {
        std::ranges::any_of(
            span_of(rendering->pColorAttachmentFormats, rendering->colorAttachmentCount), is_used),
        is_used(rendering->depthAttachmentFormat) || is_used(rendering->stencilAttachmentFormat)};
  }

  void keep_blending(const VkPipelineColorBlendStateCreateInfo& state) {
    keep_if(!is_dynamic(info_, VK_DYNAMIC_STATE_COLOR_BLEND_ENABLE_EXT) ||
                !is_dynamic(info_, VK_DYNAMIC_STATE_COLOR_BLEND_EQUATION_EXT) ||
                !is_dynamic(info_, VK_DYNAMIC_STATE_COLOR_WRITE_MASK_EXT),
            state.pAttachments);
    keep_unless_dynamic(VK_DYNAMIC_STATE_BLEND_CONSTANTS, state.blendConstants);
    if (const auto* writes = Chain(state).find<VkPipelineColorWriteCreateInfoEXT>(
            VK_STRUCTURE_TYPE_PIPELINE_COLOR_WRITE_CREATE_INFO_EXT)) {
      keep_unless_dynamic(VK_DYNAMIC_STATE_COLOR_WRITE_ENABLE_EXT, *writes);
    }
  }

  const VkGraphicsPipelineCreateInfo& info_;
  const bool has_geometry_ = has(VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT);
  const bool has_fragments_ = has(VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT);
  const bool has_output_ = has(VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT);
  Ignored ignored_;
};

}  // namespace

Ignored ignored_in(const VkDescriptorSetLayoutCreateInfo& layout) {
  Ignored ignored;
  for (const auto& binding : span_of(layout.pBindings, layout.bindingCount)) {
    if (binding.pImmutableSamplers != nullptr && !has_sampler(binding.descriptorType))
      ignored.push_back(static_cast<const void*>(&binding.pImmutableSamplers));
  }
  return ignored;
}

Ignored ignored_in(const VkGraphicsPipelineCreateInfo& pipeline, const Pass* pass) {
  return GraphicsRules(pipeline).apply(pass);
}

}  // namespace kiln::vulkan
