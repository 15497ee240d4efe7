// A small game for the layer to watch. It shares no code with the replayer.
//
// Usage: application VERTEX.spv FRAGMENT.spv COMPUTE.spv [abrupt|full]
//
// With either word it leaves early. With "full", its files may have only 1 KiB.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <vector>

#define TYPE(name) VK_STRUCTURE_TYPE_##name

namespace {

VkDevice device;

void check(VkResult result) {
  if (result != VK_SUCCESS) std::abort();
}

template <typename Info, typename Object>
Object make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Object*),
            const std::type_identity_t<Info>& info) {
  Object object{};
  check(create(device, &info, nullptr, &object));
  return object;
}

VkInstance open_device() {
  const VkApplicationInfo application{TYPE(APPLICATION_INFO), nullptr, "Sample", 1, "Engine", 2,
                                      VK_API_VERSION_1_3};
  const VkInstanceCreateInfo instance_info{TYPE(INSTANCE_CREATE_INFO), nullptr, 0, &application};
  VkInstance instance{};
  check(vkCreateInstance(&instance_info, nullptr, &instance));
  uint32_t count = 1;
  VkPhysicalDevice physical{};
  check(vkEnumeratePhysicalDevices(instance, &count, &physical));
  VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries{
      TYPE(PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT), nullptr, VK_TRUE};
  const VkPhysicalDeviceDynamicRenderingFeatures rendering{
      TYPE(PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES), &libraries, VK_TRUE};
  const VkPhysicalDeviceFeatures features{.robustBufferAccess = VK_TRUE};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{TYPE(DEVICE_QUEUE_CREATE_INFO), nullptr, 0, 0, 1, &priority};
  const char* const extensions[] = {"VK_EXT_graphics_pipeline_library", "VK_KHR_pipeline_library",
                                    "VK_KHR_push_descriptor"};
  const VkDeviceCreateInfo info{
      TYPE(DEVICE_CREATE_INFO), &rendering, 0, 1, &queue, 0, nullptr, 3, extensions, &features};
  check(vkCreateDevice(physical, &info, nullptr, &device));
  return instance;
}

VkPipelineShaderStageCreateInfo stage_of(VkShaderStageFlagBits stage, const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  const std::string code = bytes.str();
  return {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
          nullptr,
          0,
          stage,
          make(vkCreateShaderModule, {TYPE(SHADER_MODULE_CREATE_INFO), nullptr, 0, code.size(),
                                      reinterpret_cast<const uint32_t*>(code.data())}),
          "main"};
}

VkImageView view_of(VkFormat format, uint32_t side, VkImageUsageFlags usage) {
  const VkImage image = make(vkCreateImage, {TYPE(IMAGE_CREATE_INFO),
                                             nullptr,
                                             0,
                                             VK_IMAGE_TYPE_2D,
                                             format,
                                             {side, side, 1},
                                             1,
                                             1,
                                             VK_SAMPLE_COUNT_1_BIT,
                                             {},
                                             usage});
  VkMemoryRequirements needs{};
  vkGetImageMemoryRequirements(device, image, &needs);
  check(vkBindImageMemory(
      device, image, make(vkAllocateMemory, {TYPE(MEMORY_ALLOCATE_INFO), nullptr, needs.size}), 0));
  const bool is_depth = usage == VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
  return make(vkCreateImageView,
              {TYPE(IMAGE_VIEW_CREATE_INFO),
               nullptr,
               0,
               image,
               VK_IMAGE_VIEW_TYPE_2D,
               format,
               {},
               {is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
}

VkDescriptorSetLayout set_layout_of(VkDescriptorType type, VkDescriptorSetLayoutCreateFlags flags) {
  const VkDescriptorSetLayoutBinding binding{0, type, 1, VK_SHADER_STAGE_ALL};
  return make(vkCreateDescriptorSetLayout,
              {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), nullptr, flags, 1, &binding});
}

// From a library, with the depth test dynamic.
VkPipeline link_pipeline(const std::vector<VkPipelineShaderStageCreateInfo>& stages,
                         VkPipelineLayout layout) {
  const VkFormat colour = VK_FORMAT_R16G16B16A16_SFLOAT;
  VkPipelineRenderingCreateInfo formats{
      TYPE(PIPELINE_RENDERING_CREATE_INFO), nullptr, 0, 1, &colour, VK_FORMAT_D16_UNORM};
  const VkGraphicsPipelineLibraryCreateInfoEXT parts{
      TYPE(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), &formats, 15};
  const VkPipelineVertexInputStateCreateInfo input{TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), nullptr, 0,
      VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  const VkViewport viewport{0, 0, 8, 8, 0, 1};
  const VkRect2D scissor{{}, {8, 8}};
  const VkPipelineViewportStateCreateInfo viewports{
      TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), nullptr, 0, 1, &viewport, 1, &scissor};
  const VkPipelineRasterizationStateCreateInfo raster{
      .sType = TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo samples{TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                     nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
  const VkPipelineDepthStencilStateCreateInfo depth{TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
                                                    nullptr, 0, VK_TRUE, VK_TRUE};
  const VkPipelineColorBlendAttachmentState target{.colorWriteMask = 7};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
      .attachmentCount = 1,
      .pAttachments = &target};
  const VkDynamicState state = VK_DYNAMIC_STATE_DEPTH_COMPARE_OP;
  const VkPipelineDynamicStateCreateInfo dynamic{TYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO), nullptr,
                                                 0, 1, &state};
  const VkGraphicsPipelineCreateInfo info{TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
                                          &parts,
                                          VK_PIPELINE_CREATE_LIBRARY_BIT_KHR,
                                          2,
                                          stages.data(),
                                          &input,
                                          &assembly,
                                          nullptr,
                                          &viewports,
                                          &raster,
                                          &samples,
                                          &depth,
                                          &blend,
                                          &dynamic,
                                          layout};
  VkPipeline library{};
  check(vkCreateGraphicsPipelines(device, {}, 1, &info, nullptr, &library));
  const VkPipelineLibraryCreateInfoKHR libraries{TYPE(PIPELINE_LIBRARY_CREATE_INFO_KHR), nullptr, 1,
                                                 &library};
  const VkGraphicsPipelineCreateInfo whole{
      .sType = TYPE(GRAPHICS_PIPELINE_CREATE_INFO), .pNext = &libraries, .layout = layout};
  VkPipeline pipeline{};
  check(vkCreateGraphicsPipelines(device, {}, 1, &whole, nullptr, &pipeline));
  return pipeline;
}

// Through a template.
VkDescriptorSet texture_set(VkDescriptorSetLayout layout, uint32_t side) {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1};
  const VkDescriptorSetAllocateInfo request{
      TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), nullptr,
      make(vkCreateDescriptorPool, {TYPE(DESCRIPTOR_POOL_CREATE_INFO), nullptr, 0, 1, 1, &size}), 1,
      &layout};
  VkDescriptorSet set{};
  check(vkAllocateDescriptorSets(device, &request, &set));
  const VkDescriptorImageInfo texture{
      make(vkCreateSampler, {.sType = TYPE(SAMPLER_CREATE_INFO),
                             .addressModeU = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT}),
      view_of(VK_FORMAT_R5G6B5_UNORM_PACK16, side, VK_IMAGE_USAGE_SAMPLED_BIT),
      VK_IMAGE_LAYOUT_GENERAL};
  const VkDescriptorUpdateTemplateEntry entry{0, 0, 1, size.type, 0, sizeof texture};
  vkUpdateDescriptorSetWithTemplate(
      device, set,
      make(vkCreateDescriptorUpdateTemplate,
           {TYPE(DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO), nullptr, 0, 1, &entry, {}, layout}),
      &texture);
  return set;
}

// Many draws, with two depth tests and two textures.
void draw(VkCommandBuffer commands, const std::vector<VkPipelineShaderStageCreateInfo>& stages) {
  const VkDescriptorSetLayout set_layout =
      set_layout_of(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 0);
  const VkPipelineLayout layout =
      make(vkCreatePipelineLayout, {TYPE(PIPELINE_LAYOUT_CREATE_INFO), nullptr, 0, 1, &set_layout});
  const VkRenderingAttachmentInfo colour{
      TYPE(RENDERING_ATTACHMENT_INFO), nullptr,
      view_of(VK_FORMAT_R16G16B16A16_SFLOAT, 8, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT),
      VK_IMAGE_LAYOUT_GENERAL};
  const VkRenderingAttachmentInfo depth{
      TYPE(RENDERING_ATTACHMENT_INFO), nullptr,
      view_of(VK_FORMAT_D16_UNORM, 8, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT),
      VK_IMAGE_LAYOUT_GENERAL};
  const VkRenderingInfo rendering{
      TYPE(RENDERING_INFO), nullptr, 0, {{}, {8, 8}}, 1, 0, 1, &colour, &depth};
  vkCmdBeginRendering(commands, &rendering);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, link_pipeline(stages, layout));
  for (const uint32_t side : {8, 12, 8, 12}) {
    const VkDescriptorSet set = texture_set(set_layout, side);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0,
                            nullptr);
    for (const VkCompareOp test : {VK_COMPARE_OP_ALWAYS, VK_COMPARE_OP_GREATER}) {
      vkCmdSetDepthCompareOp(commands, test);
      vkCmdDraw(commands, 3, 1, 0, 0);
    }
  }
  vkCmdEndRendering(commands);
}

std::pair<VkPipeline, VkPipelineLayout> compute_pipeline(const char* path) {
  const VkPipelineShaderStageCreateInfo stage = stage_of(VK_SHADER_STAGE_COMPUTE_BIT, path);
  const VkDescriptorSetLayout set_layout = set_layout_of(
      VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
  const VkComputePipelineCreateInfo info{
      TYPE(COMPUTE_PIPELINE_CREATE_INFO), nullptr, 0, stage,
      make(vkCreatePipelineLayout,
           {TYPE(PIPELINE_LAYOUT_CREATE_INFO), nullptr, 0, 1, &set_layout})};
  VkPipeline pipeline{};
  check(vkCreateComputePipelines(device, {}, 1, &info, nullptr, &pipeline));
  return {pipeline, info.layout};
}

// It makes no image, as lavapipe may keep its memory in a file.
int fill_disk(const char* path) {
  const rlimit limit{1024, 1024};
  if (setrlimit(RLIMIT_FSIZE, &limit) != 0) return 1;
  compute_pipeline(path);
  return 0;
}

// With a pushed descriptor.
void dispatch(VkCommandBuffer commands, const char* path) {
  const auto [pipeline, layout] = compute_pipeline(path);
  const VkDescriptorImageInfo image{
      {}, view_of(VK_FORMAT_R16G16_UNORM, 5, VK_IMAGE_USAGE_STORAGE_BIT), VK_IMAGE_LAYOUT_GENERAL};
  const VkWriteDescriptorSet write{TYPE(WRITE_DESCRIPTOR_SET),       nullptr, {}, 0, 0, 1,
                                   VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, &image};
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  reinterpret_cast<PFN_vkCmdPushDescriptorSetKHR>(
      vkGetDeviceProcAddr(device, "vkCmdPushDescriptorSetKHR"))(
      commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &write);
  vkCmdDispatch(commands, 1, 1, 1);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) return 2;
  const VkInstance instance = open_device();
  const VkCommandBufferAllocateInfo request{
      TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
      nullptr,
      make(vkCreateCommandPool, {TYPE(COMMAND_POOL_CREATE_INFO)}),
      {},
      1};
  VkCommandBuffer commands{};
  check(vkAllocateCommandBuffers(device, &request, &commands));
  const VkCommandBufferBeginInfo begin{TYPE(COMMAND_BUFFER_BEGIN_INFO)};
  check(vkBeginCommandBuffer(commands, &begin));
  if (count > 4 && arguments[4] == std::string("full")) return fill_disk(arguments[3]);
  draw(commands, {stage_of(VK_SHADER_STAGE_VERTEX_BIT, arguments[1]),
                  stage_of(VK_SHADER_STAGE_FRAGMENT_BIT, arguments[2])});
  dispatch(commands, arguments[3]);
  check(vkEndCommandBuffer(commands));
  if (count > 4) {
    // It starts a program, and leaves with its device open.
    if (fork() == 0) _exit(execlp("true", "true", nullptr));
    std::cout << "done\n";
    return wait(nullptr) > 0 ? 0 : 1;
  }

  VkQueue queue{};
  vkGetDeviceQueue(device, 0, 0, &queue);
  const VkSubmitInfo work{
      .sType = TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
  check(vkQueueSubmit(queue, 1, &work, {}));
  check(vkQueueWaitIdle(queue));
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
  std::cout << "done\n";
}
