// Which members of a create info Vulkan ignores. Applications leave wild pointers in those.

#pragma once

#include "vulkan/registry/codec.h"
#include "vulkan/state.h"

namespace kiln::vulkan {

Ignored ignored_in(const VkDescriptorSetLayoutCreateInfo& layout);
// `pass` is the pipeline's render pass, if it has one that is known.
Ignored ignored_in(const VkGraphicsPipelineCreateInfo& pipeline, const Pass* pass);

}  // namespace kiln::vulkan
