// Whether a driver has the features, formats and limits that an object needs, beyond the extensions
// that decoding it found. Each throws a Lack, or refuses what no driver could take.

#pragma once

#include "vulkan/replay/objects.h"

namespace kiln::vulkan {

void check_support(const Device& device, const VkSamplerCreateInfo& sampler);
void check_support(const Device& device, const VkDescriptorSetLayoutCreateInfo& layout);
void check_support(const Device& device, const Pass& pass);
void check_support(const Device& device, const Objects& objects,
                   const VkPipelineLayoutCreateInfo& layout);
void check_support(const Device& device, const Objects& objects,
                   const VkGraphicsPipelineCreateInfo& pipeline);
void check_support(const Device& device, const Objects& objects,
                   const VkComputePipelineCreateInfo& pipeline);
void check_support(const Device& device, const Objects& objects,
                   const VkRayTracingPipelineCreateInfoKHR& pipeline);

}  // namespace kiln::vulkan
