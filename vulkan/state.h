// Facts about create infos, which both capture and replay read.

#pragma once

#include <algorithm>
#include <vector>

#include "vulkan/registry/schema.h"

namespace kiln::vulkan {

// A render pass, in whichever version it was made.
struct Pass {
  struct Attachment {
    VkFormat format;
    VkSampleCountFlagBits samples;
  };
  // Numbers of attachments, or VK_ATTACHMENT_UNUSED.
  struct Subpass {
    std::vector<uint32_t> colours;
    std::vector<uint32_t> inputs_and_resolves;
    uint32_t depth = VK_ATTACHMENT_UNUSED;
    uint32_t view_mask = 0;
  };

  template <typename Info>
  static Pass of(const Info& info) {
    Pass pass;
    for (const auto& attachment : span_of(info.pAttachments, info.attachmentCount))
      pass.attachments.push_back({attachment.format, attachment.samples});
    const auto* views = Chain(info).template find<VkRenderPassMultiviewCreateInfo>(
        VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    for (const auto& given : span_of(info.pSubpasses, info.subpassCount)) {
      Subpass subpass;
      const auto add = [](std::vector<uint32_t>& to, const auto* references, uint32_t count) {
        for (const auto& reference : span_of(references, count)) to.push_back(reference.attachment);
      };
      add(subpass.colours, given.pColorAttachments, given.colorAttachmentCount);
      add(subpass.inputs_and_resolves, given.pInputAttachments, given.inputAttachmentCount);
      add(subpass.inputs_and_resolves, given.pResolveAttachments, given.colorAttachmentCount);
      if (given.pDepthStencilAttachment) subpass.depth = given.pDepthStencilAttachment->attachment;
      if constexpr (requires { given.viewMask; }) subpass.view_mask = given.viewMask;
      if (views != nullptr && pass.subpasses.size() < views->subpassCount)
        subpass.view_mask = views->pViewMasks[pass.subpasses.size()];
      pass.subpasses.push_back(std::move(subpass));
    }
    return pass;
  }

  std::vector<Attachment> attachments;
  std::vector<Subpass> subpasses;
};

// A pipeline's flags. Newer headers have a wider word in the chain, which overrides the member.
template <typename Info>
uint64_t flags_of(const Info& pipeline) {
#ifdef VK_KHR_maintenance5
  if (const auto* wide = Chain(pipeline).template find<VkPipelineCreateFlags2CreateInfoKHR>(
          VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR)) {
    return wide->flags;
  }
#endif
  return pipeline.flags;
}

template <typename Info>
bool is_library(const Info& pipeline) {
  return (flags_of(pipeline) & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) != 0;
}

inline std::span<const VkPipeline> libraries_of(const VkGraphicsPipelineCreateInfo& pipeline) {
  const auto* linked = Chain(pipeline).find<VkPipelineLibraryCreateInfoKHR>(
      VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
  return linked != nullptr ? span_of(linked->pLibraries, linked->libraryCount)
                           : std::span<const VkPipeline>();
}

// Those that the create info itself describes.
inline VkGraphicsPipelineLibraryFlagsEXT parts_of(const VkGraphicsPipelineCreateInfo& pipeline) {
  if (const auto* parts = Chain(pipeline).find<VkGraphicsPipelineLibraryCreateInfoEXT>(
          VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT)) {
    return parts->flags;
  }
  return is_library(pipeline) || !libraries_of(pipeline).empty() ? 0 : ~0U;
}

inline const VkPipelineRenderingCreateInfo* rendering_of(
    const VkGraphicsPipelineCreateInfo& pipeline) {
  return Chain(pipeline).find<VkPipelineRenderingCreateInfo>(
      VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
}

inline std::span<const VkDynamicState> dynamic_states_of(
    const VkGraphicsPipelineCreateInfo& pipeline) {
  const VkPipelineDynamicStateCreateInfo* dynamic = pipeline.pDynamicState;
  return dynamic != nullptr ? span_of(dynamic->pDynamicStates, dynamic->dynamicStateCount)
                            : std::span<const VkDynamicState>();
}

inline bool is_dynamic(const VkGraphicsPipelineCreateInfo& pipeline, VkDynamicState state) {
  return std::ranges::count(dynamic_states_of(pipeline), state) != 0;
}

inline bool has_sampler(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

inline bool has_image(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER ||
         type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE || type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ||
         type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
}

inline bool has_texels(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER ||
         type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
}

}  // namespace kiln::vulkan
