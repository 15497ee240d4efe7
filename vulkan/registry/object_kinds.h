// The kinds of object that a capture holds.

#pragma once

#include <algorithm>
#include <array>

#include "vulkan/foz_format.h"
#include "vulkan/registry/schema.h"

namespace kiln::vulkan {

struct ObjectKind {
  FozTag tag;
  // The member of an entry's JSON that holds the object.
  const char* group;
  VkStructureType type;
  VkObjectType object;
  const char* noun;
};

inline constexpr auto kObjectKinds = std::to_array<ObjectKind>({
    {FozTag::kSampler, "samplers", VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, VK_OBJECT_TYPE_SAMPLER,
     "sampler"},
    {FozTag::kSetLayout, "setLayouts", VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
     VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, "set layout"},
    {FozTag::kPipelineLayout, "pipelineLayouts", VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
     VK_OBJECT_TYPE_PIPELINE_LAYOUT, "pipeline layout"},
    {FozTag::kModule, "shaderModules", VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
     VK_OBJECT_TYPE_SHADER_MODULE, "module"},
    {FozTag::kRenderPass, "renderPasses", VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
     VK_OBJECT_TYPE_RENDER_PASS, "render pass"},
    {FozTag::kRenderPass, "renderPasses2", VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2,
     VK_OBJECT_TYPE_RENDER_PASS, "render pass"},
    {FozTag::kGraphicsPipeline, "graphicsPipelines",
     VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, VK_OBJECT_TYPE_PIPELINE, "pipeline"},
    {FozTag::kComputePipeline, "computePipelines", VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
     VK_OBJECT_TYPE_PIPELINE, "pipeline"},
    {FozTag::kRayTracingPipeline, "raytracingPipelines",
     VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR, VK_OBJECT_TYPE_PIPELINE, "pipeline"},
    {FozTag::kUse, "uses", UseInfo::kType, VK_OBJECT_TYPE_UNKNOWN, "draw state"},
});

constexpr const ObjectKind& kind_of(VkStructureType type) {
  return *std::ranges::find(kObjectKinds, type, &ObjectKind::type);
}

// Null if there is none.
inline const ObjectKind* find_kind(std::string_view group) {
  const auto found = std::ranges::find(kObjectKinds, group, &ObjectKind::group);
  return found == kObjectKinds.end() ? nullptr : &*found;
}

}  // namespace kiln::vulkan
