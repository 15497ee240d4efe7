// The objects of one description, as they stand on a device.

#pragma once

#include "compiler_core/support/refusal.h"
#include "vulkan/replay/device.h"
#include "vulkan/replay/shader.h"
#include "vulkan/state.h"

namespace kiln::vulkan {

// What each was made from. A decoder owns the create infos.
struct Objects {
  std::map<VkShaderModule, Shader> shaders;
  std::map<VkRenderPass, Pass> passes;
  std::map<VkDescriptorSetLayout, const VkDescriptorSetLayoutCreateInfo*> set_layouts;
  std::map<VkPipelineLayout, const VkPipelineLayoutCreateInfo*> layouts;
  std::map<VkPipeline, const VkGraphicsPipelineCreateInfo*> graphics;
  std::map<VkPipeline, const VkComputePipelineCreateInfo*> compute;
};

// `noun` is for the refusal, if the description left the object out.
template <typename Native, typename Facts>
const Facts& facts_of(const std::map<Native, Facts>& objects, Native object, const char* noun) {
  const auto found = objects.find(object);
  if (found == objects.end()) refuse_invalid(std::string("the pipeline has no ") + noun);
  return found->second;
}

}  // namespace kiln::vulkan
