// Draws or dispatches once with a pipeline, so that a driver that runs on the CPU compiles it.
//
// Such code depends on the formats, sizes and samplers that are bound, but not on their content. So
// the resources are like those that were recorded, and hold zeros.

#pragma once

#include "vulkan/replay/objects.h"

namespace kiln::vulkan {

// With no `recorded` state, the resources are common ones that suit the shaders. It does nothing
// with a library, or with a pipeline that cannot run on zeros.
void use_once(const Device& device, const Objects& objects, VkPipeline pipeline,
              const UseInfo* recorded);

}  // namespace kiln::vulkan
