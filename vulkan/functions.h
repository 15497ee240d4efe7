// Finding the commands of a device, and those that the replayer calls.

#pragma once

#include <vulkan/vulkan_core.h>

#include <string>

namespace kiln::vulkan {

// A command's name without the suffix of the extension that it may have come from.
inline std::string_view stem_of(std::string_view name) {
  if (name.ends_with("KHR") || name.ends_with("EXT")) name.remove_suffix(3);
  return name;
}

// Finds a command by its core name, or as the extension that it came from. Null if there is none.
template <typename Function>
Function find_function(PFN_vkGetDeviceProcAddr entry, VkDevice device, const std::string& name) {
  for (const char* suffix : {"", "KHR", "EXT"}) {
    if (const PFN_vkVoidFunction found = entry(device, (name + suffix).c_str()))
      return reinterpret_cast<Function>(found);
  }
  return nullptr;
}

struct DeviceFunctions {
  PFN_vkGetDeviceProcAddr entry;
  VkDevice device;

#define KILN_FUNCTION(name) \
  PFN_vk##name name = find_function<PFN_vk##name>(entry, device, "vk" #name)
#define KILN_OBJECT(name)      \
  KILN_FUNCTION(Create##name); \
  KILN_FUNCTION(Destroy##name)

  KILN_OBJECT(Buffer);
  KILN_OBJECT(BufferView);
  KILN_OBJECT(CommandPool);
  KILN_OBJECT(DescriptorPool);
  KILN_OBJECT(DescriptorSetLayout);
  KILN_OBJECT(Framebuffer);
  KILN_OBJECT(Image);
  KILN_OBJECT(ImageView);
  KILN_OBJECT(PipelineCache);
  KILN_OBJECT(PipelineLayout);
  KILN_OBJECT(RenderPass);
  KILN_OBJECT(Sampler);
  KILN_OBJECT(SamplerYcbcrConversion);
  KILN_OBJECT(ShaderModule);
  KILN_FUNCTION(AllocateCommandBuffers);
  KILN_FUNCTION(AllocateDescriptorSets);
  KILN_FUNCTION(AllocateMemory);
  KILN_FUNCTION(BeginCommandBuffer);
  KILN_FUNCTION(BindBufferMemory);
  KILN_FUNCTION(BindImageMemory);
  KILN_FUNCTION(CmdBeginRendering);
  KILN_FUNCTION(CmdBeginRenderPass);
  KILN_FUNCTION(CmdBindDescriptorSets);
  KILN_FUNCTION(CmdBindPipeline);
  KILN_FUNCTION(CmdBindVertexBuffers);
  KILN_FUNCTION(CmdBindVertexBuffers2);
  KILN_FUNCTION(CmdClearAttachments);
  KILN_FUNCTION(CmdDispatch);
  KILN_FUNCTION(CmdDraw);
  KILN_FUNCTION(CmdDrawMeshTasksEXT);
  KILN_FUNCTION(CmdEndRendering);
  KILN_FUNCTION(CmdEndRenderPass);
  KILN_FUNCTION(CmdNextSubpass);
  KILN_FUNCTION(CmdPushDescriptorSetKHR);
  KILN_FUNCTION(CmdSetLineWidth);
  KILN_FUNCTION(CmdSetScissor);
  KILN_FUNCTION(CmdSetScissorWithCount);
  KILN_FUNCTION(CmdSetViewport);
  KILN_FUNCTION(CmdSetViewportWithCount);
  KILN_FUNCTION(CreateComputePipelines);
  KILN_FUNCTION(CreateGraphicsPipelines);
  KILN_FUNCTION(CreateRayTracingPipelinesKHR);
  KILN_FUNCTION(CreateRenderPass2);
  KILN_FUNCTION(DestroyDevice);
  KILN_FUNCTION(DestroyPipeline);
  KILN_FUNCTION(EndCommandBuffer);
  KILN_FUNCTION(FreeMemory);
  KILN_FUNCTION(GetBufferMemoryRequirements);
  KILN_FUNCTION(GetDescriptorSetLayoutSupport);
  KILN_FUNCTION(GetDeviceQueue);
  KILN_FUNCTION(GetImageMemoryRequirements);
  KILN_FUNCTION(MapMemory);
  KILN_FUNCTION(QueueSubmit);
  KILN_FUNCTION(QueueWaitIdle);
  KILN_FUNCTION(UpdateDescriptorSets);

#undef KILN_OBJECT
#undef KILN_FUNCTION
};

}  // namespace kiln::vulkan
