#include "vulkan/replay/first_use.h"

#include <bit>

#include "vulkan/replay/resources.h"

namespace kiln::vulkan {
namespace {

constexpr uint32_t kCoverCode[] = {
#include "vulkan/replay/cover.inc"
};
constexpr uint32_t kCoverVertices = 18;
// Enough for a primitive of any topology, or the largest patch.
constexpr uint32_t kVertices = 32;
constexpr VkRect2D kArea{.extent = {Resources::kSide, Resources::kSide}};

// A graphics pipeline together with its libraries.
struct Whole {
  Whole(const Objects& objects, const VkGraphicsPipelineCreateInfo& pipeline) {
    add(objects, pipeline);
  }

  void add(const Objects& objects, const VkGraphicsPipelineCreateInfo& part) {
    stages.insert(stages.end(), part.pStages, part.pStages + part.stageCount);
    dynamic.insert(dynamic_states_of(part).begin(), dynamic_states_of(part).end());
    if (layout == VK_NULL_HANDLE) layout = part.layout;
    if (part.pViewportState) viewports = std::max(part.pViewportState->viewportCount, 1U);
    const VkGraphicsPipelineLibraryFlagsEXT has = parts_of(part);
    if (has & VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT) geometry = &part;
    if (has & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT) fragments = &part;
    if (has & VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT) output = &part;
    for (const VkPipeline library : libraries_of(part)) {
      if (seen.insert(library).second)
        add(objects, *facts_of(objects.graphics, library, "library"));
    }
  }

  const VkPipelineShaderStageCreateInfo* find(VkShaderStageFlagBits stage) const {
    const auto found = std::ranges::find(stages, stage, &VkPipelineShaderStageCreateInfo::stage);
    return found == stages.end() ? nullptr : &*found;
  }

  std::vector<VkPipelineShaderStageCreateInfo> stages;
  std::set<VkDynamicState> dynamic;
  VkPipelineLayout layout = VK_NULL_HANDLE;
  uint32_t viewports = 1;
  // The create infos that describe each part.
  const VkGraphicsPipelineCreateInfo* geometry = nullptr;
  const VkGraphicsPipelineCreateInfo* fragments = nullptr;
  const VkGraphicsPipelineCreateInfo* output = nullptr;
  std::set<VkPipeline> seen;
};

VkPipelineRenderingCreateInfo formats_of(const VkGraphicsPipelineCreateInfo& pipeline) {
  if (const VkPipelineRenderingCreateInfo* given = rendering_of(pipeline)) return *given;
  return {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO};
}

// Whether a draw means something though that state was never recorded.
bool has_default(VkDynamicState state) {
  return state <= VK_DYNAMIC_STATE_STENCIL_REFERENCE ||
         state == VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT ||
         state == VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT;
}

class FirstUse {
 public:
  FirstUse(const Device& device, const Objects& objects, const UseInfo* recorded)
      : device_(device),
        vk_(device.vk()),
        objects_(objects),
        use_(recorded != nullptr ? *recorded : UseInfo{}),
        resources_(device) {}

  void dispatch(VkPipeline pipeline, const VkComputePipelineCreateInfo& info) {
    if (!Resources::can_fill(objects_, info.layout)) return;
    begin(VK_PIPELINE_BIND_POINT_COMPUTE, info.layout, {&info.stage, 1});
    vk_.CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    // An empty dispatch compiles the shader too.
    const uint32_t groups = must_run(info.stage) ? 1 : 0;
    vk_.CmdDispatch(commands_, groups, groups, groups);
    submit();
  }

  void draw(VkPipeline pipeline, const VkGraphicsPipelineCreateInfo& info) {
    const Whole whole(objects_, info);
    if (is_library(info) || !whole.geometry || !whole.output || !can_draw(whole)) return;
    begin(VK_PIPELINE_BIND_POINT_GRAPHICS, whole.layout, whole.stages);
    const VkGraphicsPipelineCreateInfo& output = *whole.output;
    const VkFormat depth =
        output.renderPass != VK_NULL_HANDLE ? begin_pass(output) : begin_rendering(output);
    // What the application set for an earlier pipeline may be fixed in this one, which must win.
    set_state(whole);
    vk_.CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    if (whole.find(VK_SHADER_STAGE_MESH_BIT_EXT) != nullptr) {
      vk_.CmdDrawMeshTasksEXT(commands_, 1, 1, 1);
    } else {
      // Part of a primitive compiles the stages without running them.
      const auto runs = [&](const auto& stage) {
        return stage.stage != VK_SHADER_STAGE_FRAGMENT_BIT && must_run(stage);
      };
      vk_.CmdDraw(commands_, std::ranges::any_of(whole.stages, runs) ? kVertices : 1, 1, 0, 0);
    }
    const VkPipelineShaderStageCreateInfo* fragment = whole.find(VK_SHADER_STAGE_FRAGMENT_BIT);
    if (fragment != nullptr && whole.fragments && must_run(*fragment))
      cover(whole, *fragment, depth);
    end_drawing(output);
    submit();
  }

 private:
  const Shader& shader_of(const VkPipelineShaderStageCreateInfo& stage) const {
    return objects_.shaders.at(stage.module);
  }

  // Where lavapipe is bindless, it compiles the code that reads an image when a shader calls it.
  bool must_run(const VkPipelineShaderStageCreateInfo& stage) const {
    const Shader& shader = shader_of(stage);
    return device_.has("runtimeDescriptorArray") && !shader.images.empty() &&
           !shader.follows_addresses && !shader.has_uncounted_loop;
  }

  bool can_draw(const Whole& whole) const {
    const auto would_fault = [&](const VkPipelineShaderStageCreateInfo& stage) {
      return stage.stage != VK_SHADER_STAGE_FRAGMENT_BIT && shader_of(stage).follows_addresses;
    };
    const bool is_meshed = whole.find(VK_SHADER_STAGE_MESH_BIT_EXT) != nullptr;
    return Resources::can_fill(objects_, whole.layout) &&
           std::ranges::none_of(whole.stages, would_fault) &&
           (!is_meshed || vk_.CmdDrawMeshTasksEXT != nullptr) &&
           (use_.pipeline != VK_NULL_HANDLE || std::ranges::all_of(whole.dynamic, has_default));
  }

  void begin(VkPipelineBindPoint point, VkPipelineLayout layout,
             std::span<const VkPipelineShaderStageCreateInfo> stages) {
    const VkCommandPool pool =
        resources_.scope().create(vk_.device, vk_.CreateCommandPool, vk_.DestroyCommandPool,
                                  {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO});
    const VkCommandBufferAllocateInfo request{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .commandBufferCount = 1};
    check(vk_.AllocateCommandBuffers(vk_.device, &request, &commands_), "make a command buffer");
    const VkCommandBufferBeginInfo start{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vk_.BeginCommandBuffer(commands_, &start), "begin a command buffer");
    std::map<Slot, ImageShape> shapes;
    for (const auto& stage : stages)
      shapes.insert(shader_of(stage).images.begin(), shader_of(stage).images.end());
    resources_.bind(commands_, point, objects_, layout, shapes,
                    span_of(use_.pDescriptors, use_.descriptorCount));
  }

  void submit() {
    check(vk_.EndCommandBuffer(commands_), "end a command buffer");
    VkQueue queue = VK_NULL_HANDLE;
    vk_.GetDeviceQueue(vk_.device, 0, 0, &queue);
    const VkSubmitInfo work{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
    check(vk_.QueueSubmit(queue, 1, &work, VK_NULL_HANDLE), "submit the first use");
    check(vk_.QueueWaitIdle(queue), "finish the first use");
  }

  // This and the next return the format of the depth attachment, if there is one.
  VkFormat begin_pass(const VkGraphicsPipelineCreateInfo& output) {
    const Pass& pass = objects_.passes.at(output.renderPass);
    uint32_t views = 1;
    for (const Pass::Subpass& subpass : pass.subpasses) views |= subpass.view_mask;
    std::vector<VkImageView> attachments;
    attachments.reserve(pass.attachments.size());
    for (const Pass::Attachment& attachment : pass.attachments)
      attachments.push_back(resources_.attachment(attachment, std::bit_width(views)));
    const auto count = static_cast<uint32_t>(attachments.size());
    const VkFramebuffer framebuffer = resources_.scope().create(
        vk_.device, vk_.CreateFramebuffer, vk_.DestroyFramebuffer,
        {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, output.renderPass, count,
         attachments.data(), Resources::kSide, Resources::kSide, 1});
    const std::vector<VkClearValue> clears(count);
    const VkRenderPassBeginInfo start{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                      nullptr,
                                      output.renderPass,
                                      framebuffer,
                                      kArea,
                                      count,
                                      clears.data()};
    vk_.CmdBeginRenderPass(commands_, &start, VK_SUBPASS_CONTENTS_INLINE);
    for (uint32_t i = 0; i < output.subpass; ++i)
      vk_.CmdNextSubpass(commands_, VK_SUBPASS_CONTENTS_INLINE);
    const uint32_t depth = pass.subpasses[output.subpass].depth;
    return depth == VK_ATTACHMENT_UNUSED ? VK_FORMAT_UNDEFINED : pass.attachments[depth].format;
  }

  VkFormat begin_rendering(const VkGraphicsPipelineCreateInfo& output) {
    const VkPipelineRenderingCreateInfo formats = formats_of(output);
    const auto* set =
        Chain(use_).find<CmdSetRasterizationSamples>(CmdSetRasterizationSamples::kType);
    VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
    if (output.pMultisampleState)
      samples = std::max(samples, output.pMultisampleState->rasterizationSamples);
    if (set != nullptr && is_dynamic(output, VK_DYNAMIC_STATE_RASTERIZATION_SAMPLES_EXT))
      samples = set->rasterizationSamples;
    const auto attach = [&](VkFormat format) {
      VkRenderingAttachmentInfo attachment{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                           .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
      if (format != VK_FORMAT_UNDEFINED)
        attachment.imageView =
            resources_.attachment({format, samples}, std::bit_width(formats.viewMask | 1));
      return attachment;
    };
    std::vector<VkRenderingAttachmentInfo> colours;
    for (const VkFormat format :
         span_of(formats.pColorAttachmentFormats, formats.colorAttachmentCount))
      colours.push_back(attach(format));
    const VkRenderingAttachmentInfo depth =
        attach(std::max(formats.depthAttachmentFormat, formats.stencilAttachmentFormat));
    const VkRenderingInfo start{
        .sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
        .renderArea = kArea,
        .layerCount = 1,
        .viewMask = formats.viewMask,
        .colorAttachmentCount = static_cast<uint32_t>(colours.size()),
        .pColorAttachments = colours.data(),
        .pDepthAttachment = formats.depthAttachmentFormat != VK_FORMAT_UNDEFINED ? &depth : nullptr,
        .pStencilAttachment =
            formats.stencilAttachmentFormat != VK_FORMAT_UNDEFINED ? &depth : nullptr};
    vk_.CmdBeginRendering(commands_, &start);
    return formats.depthAttachmentFormat;
  }

  void end_drawing(const VkGraphicsPipelineCreateInfo& output) {
    if (output.renderPass == VK_NULL_HANDLE) return vk_.CmdEndRendering(commands_);
    for (size_t i = output.subpass + 1; i < objects_.passes.at(output.renderPass).subpasses.size();
         ++i)
      vk_.CmdNextSubpass(commands_, VK_SUBPASS_CONTENTS_INLINE);
    vk_.CmdEndRenderPass(commands_);
  }

  template <typename... Command>
  void issue(const VkBaseInStructure& link, std::type_identity<std::tuple<Command...>>) {
    const auto issue_as = [&]<typename One>(const One& command) {
      const auto function =
          find_function<typename One::Function>(vk_.entry, vk_.device, One::kName);
      if (function == nullptr) throw Lack(One::kName);
      command.issue(function, commands_);
    };
    ((link.sType == Command::kType ? issue_as(reinterpret_cast<const Command&>(link)) : void()),
     ...);
  }

  void set_state(const Whole& whole) {
    const std::vector viewports(whole.viewports,
                                VkViewport{0, 0, Resources::kSide, Resources::kSide, 0, 1});
    const std::vector scissors(whole.viewports, kArea);
    if (whole.dynamic.contains(VK_DYNAMIC_STATE_VIEWPORT))
      vk_.CmdSetViewport(commands_, 0, whole.viewports, viewports.data());
    if (whole.dynamic.contains(VK_DYNAMIC_STATE_SCISSOR))
      vk_.CmdSetScissor(commands_, 0, whole.viewports, scissors.data());
    if (whole.dynamic.contains(VK_DYNAMIC_STATE_VIEWPORT_WITH_COUNT))
      vk_.CmdSetViewportWithCount(commands_, whole.viewports, viewports.data());
    if (whole.dynamic.contains(VK_DYNAMIC_STATE_SCISSOR_WITH_COUNT))
      vk_.CmdSetScissorWithCount(commands_, whole.viewports, scissors.data());
    if (whole.dynamic.contains(VK_DYNAMIC_STATE_LINE_WIDTH)) vk_.CmdSetLineWidth(commands_, 1);
    for (const VkBaseInStructure& link : Chain(use_))
      issue(link, std::type_identity<StateCommands>());

    const uint32_t count = device_.limits().maxVertexInputBindings;
    const std::vector buffers(count, resources_.zeros());
    const std::vector<VkDeviceSize> offsets(count);
    vk_.CmdBindVertexBuffers(commands_, 0, count, buffers.data(), offsets.data());
    if (use_.strideCount != 0) {
      vk_.CmdBindVertexBuffers2(commands_, 0, std::min(count, use_.strideCount), buffers.data(),
                                offsets.data(), nullptr, use_.pStrides);
    }
  }

  // Vertices of zeros make no fragments. So the fragment shader is drawn again, with the same
  // state, behind triangles that pass any depth test.
  void cover(const Whole& whole, const VkPipelineShaderStageCreateInfo& fragment, VkFormat depth) {
    const VkShaderModule module = resources_.scope().create(
        vk_.device, vk_.CreateShaderModule, vk_.DestroyShaderModule,
        {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, sizeof kCoverCode, kCoverCode});
    const std::array stages = {
        VkPipelineShaderStageCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                        nullptr, 0, VK_SHADER_STAGE_VERTEX_BIT, module, "main"},
        fragment};
    const VkPipelineVertexInputStateCreateInfo input{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    const VkPipelineInputAssemblyStateCreateInfo triangles{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    std::vector<VkDynamicState> states(whole.dynamic.begin(), whole.dynamic.end());
    std::erase(states, VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY);
    const VkPipelineDynamicStateCreateInfo dynamic{
        VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0,
        static_cast<uint32_t>(states.size()), states.data()};
    VkGraphicsPipelineCreateInfo info = *whole.output;
    VkPipelineRenderingCreateInfo formats = formats_of(info);
    formats.pNext = nullptr;
    if (!whole.seen.empty()) info.pNext = &formats;
    info.flags = 0;
    info.layout = whole.layout;
    info.pViewportState = whole.geometry->pViewportState;
    info.pRasterizationState = whole.geometry->pRasterizationState;
    info.pDepthStencilState = whole.fragments->pDepthStencilState;
    info.stageCount = stages.size();
    info.pStages = stages.data();
    info.pVertexInputState = &input;
    info.pInputAssemblyState = &triangles;
    info.pDynamicState = &dynamic;
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vk_.CreateGraphicsPipelines(vk_.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "create a pipeline for the first use");
    resources_.scope().at_end(
        [&vk = vk_, pipeline] { vk.DestroyPipeline(vk.device, pipeline, nullptr); });

    if ((aspects_of(depth) & VK_IMAGE_ASPECT_DEPTH_BIT) != 0) {
      const VkClearAttachment halfway{
          VK_IMAGE_ASPECT_DEPTH_BIT, 0, {.depthStencil = {.depth = 0.5F}}};
      const VkClearRect all{kArea, 0, 1};
      vk_.CmdClearAttachments(commands_, 1, &halfway, 1, &all);
    }
    vk_.CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vk_.CmdDraw(commands_, kCoverVertices, 1, 0, 0);
  }

  const Device& device_;
  const DeviceFunctions& vk_;
  const Objects& objects_;
  // All zero if none was recorded.
  const UseInfo use_;
  Resources resources_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

}  // namespace

void use_once(const Device& device, const Objects& objects, VkPipeline pipeline,
              const UseInfo* recorded) {
  FirstUse use(device, objects, recorded);
  if (objects.compute.contains(pipeline)) use.dispatch(pipeline, *objects.compute.at(pipeline));
  if (objects.graphics.contains(pipeline)) use.draw(pipeline, *objects.graphics.at(pipeline));
}

}  // namespace kiln::vulkan
