#include "vulkan/layer/hooks.h"

#include "vulkan/functions.h"

namespace kiln::vulkan {
namespace {

enum class Purpose : uint8_t { kPipelines, kDraws };

struct Row {
  // Without the suffix of the extension that it may have come from.
  std::string_view name;
  Purpose purpose;
  PFN_vkVoidFunction hook;
};

// Stands in for a command, and tells `Note` of it. What has no result is noted first, as a handle
// may be given out again the moment that it is destroyed. `Unique` tells commands of one type
// apart.
template <typename Function, typename Part, typename Note, typename Unique>
struct Hook;

template <typename Result, typename First, typename... Rest, typename Part, typename Note,
          typename Unique>
struct Hook<Result (*)(First, Rest...), Part, Note, Unique> {
  static Result call(First first, Rest... rest) {
    WatchedDevice& device = ByTable<WatchedDevice>::all().of(first);
    const auto next = reinterpret_cast<Result (*)(First, Rest...)>(device.next[slot]);
    if constexpr (std::is_void_v<Result>) {
      note(device, first, rest...);
      next(first, rest...);
    } else {
      const Result result = next(first, rest...);
      if (result >= VK_SUCCESS) note(device, first, rest...);
      return result;
    }
  }

  static void note(WatchedDevice& device, First first, Rest... rest) noexcept {
    try {
      if constexpr (std::is_same_v<Part, Recorder>) {
        Note()(*device.recorder, first, rest...);
      } else {
        Note()(*device.draws, first, rest...);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The application matters more than a record.
    }
  }

  static inline size_t slot = 0;
};

template <typename Part>
class Table {
 public:
  explicit Table(std::vector<Row>& rows) : rows_(rows) {}

  template <typename Function, typename Unique, typename Note>
  void add(std::string_view name, Note) {
    using This = Hook<Function, Part, Note, Unique>;
    This::slot = rows_.size();
    rows_.push_back({stem_of(name),
                     std::is_same_v<Part, Draws> ? Purpose::kDraws : Purpose::kPipelines,
                     reinterpret_cast<PFN_vkVoidFunction>(&This::call)});
  }

 private:
  std::vector<Row>& rows_;
};

#define KILN_WATCH(name, ...) \
  table.add<PFN_vk##name, std::integral_constant<int, __LINE__>>("vk" #name, __VA_ARGS__)

constexpr auto kCreate = [](auto& part, VkDevice, const auto* info, auto, const auto* object) {
  part.add(*info, *object);
};

template <VkObjectType kType>
constexpr auto kDestroy =
    [](auto& part, VkDevice, auto object, auto) { part.remove(kType, handle_of(object)); };

// One that the driver declined to compile is null.
constexpr auto kCreatePipelines = [](Recorder& recorder, VkDevice, VkPipelineCache, uint32_t count,
                                     const auto* infos, auto, const VkPipeline* pipelines) {
  for (uint32_t i = 0; i < count; ++i) {
    if (pipelines[i] != VK_NULL_HANDLE) recorder.add(infos[i], pipelines[i]);
  }
};

void watch_pipelines(Table<Recorder> table) {
  KILN_WATCH(CreateSamplerYcbcrConversion, kCreate);
  KILN_WATCH(CreateSampler, kCreate);
  KILN_WATCH(CreateDescriptorSetLayout, kCreate);
  KILN_WATCH(CreatePipelineLayout, kCreate);
  KILN_WATCH(CreateShaderModule, kCreate);
  KILN_WATCH(CreateRenderPass, kCreate);
  KILN_WATCH(CreateRenderPass2, kCreate);
  KILN_WATCH(CreateGraphicsPipelines, kCreatePipelines);
  KILN_WATCH(CreateComputePipelines, kCreatePipelines);
  KILN_WATCH(CreateRayTracingPipelinesKHR,
             [](Recorder& recorder, VkDevice device, VkDeferredOperationKHR deferral,
                VkPipelineCache cache, uint32_t count, auto infos, auto allocator, auto pipelines) {
               if (deferral == VK_NULL_HANDLE)
                 return kCreatePipelines(recorder, device, cache, count, infos, allocator,
                                         pipelines);
               // The handles may not exist yet.
               for (const auto& info : span_of(infos, count)) recorder.add(info, VkPipeline{});
             });
  KILN_WATCH(DestroySamplerYcbcrConversion, kDestroy<VK_OBJECT_TYPE_SAMPLER_YCBCR_CONVERSION>);
  KILN_WATCH(DestroySampler, kDestroy<VK_OBJECT_TYPE_SAMPLER>);
  KILN_WATCH(DestroyDescriptorSetLayout, kDestroy<VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT>);
  KILN_WATCH(DestroyPipelineLayout, kDestroy<VK_OBJECT_TYPE_PIPELINE_LAYOUT>);
  KILN_WATCH(DestroyShaderModule, kDestroy<VK_OBJECT_TYPE_SHADER_MODULE>);
  KILN_WATCH(DestroyRenderPass, kDestroy<VK_OBJECT_TYPE_RENDER_PASS>);
  KILN_WATCH(DestroyPipeline, kDestroy<VK_OBJECT_TYPE_PIPELINE>);
}

void watch_descriptors(Table<Draws> table) {
  KILN_WATCH(CreateImage, kCreate);
  KILN_WATCH(CreateImageView, kCreate);
  KILN_WATCH(CreateBufferView, kCreate);
  KILN_WATCH(CreateDescriptorUpdateTemplate, kCreate);
  KILN_WATCH(DestroyImage, kDestroy<VK_OBJECT_TYPE_IMAGE>);
  KILN_WATCH(DestroyImageView, kDestroy<VK_OBJECT_TYPE_IMAGE_VIEW>);
  KILN_WATCH(DestroyBufferView, kDestroy<VK_OBJECT_TYPE_BUFFER_VIEW>);
  KILN_WATCH(DestroyDescriptorUpdateTemplate, kDestroy<VK_OBJECT_TYPE_DESCRIPTOR_UPDATE_TEMPLATE>);
  KILN_WATCH(DestroyDescriptorPool, kDestroy<VK_OBJECT_TYPE_DESCRIPTOR_POOL>);
  KILN_WATCH(ResetDescriptorPool, kDestroy<VK_OBJECT_TYPE_DESCRIPTOR_POOL>);
  KILN_WATCH(AllocateDescriptorSets,
             [](Draws& draws, VkDevice, auto info, auto sets) { draws.add_sets(*info, sets); });
  KILN_WATCH(FreeDescriptorSets, [](Draws& draws, VkDevice, auto pool, uint32_t count, auto sets) {
    draws.free_sets(pool, span_of(sets, count));
  });
  KILN_WATCH(UpdateDescriptorSets, [](Draws& draws, VkDevice, uint32_t write_count, auto writes,
                                      uint32_t copy_count, auto copies) {
    draws.update_sets(span_of(writes, write_count), span_of(copies, copy_count));
  });
  KILN_WATCH(UpdateDescriptorSetWithTemplate,
             [](Draws& draws, VkDevice, auto... rest) { draws.update_set(rest...); });
}

template <VkPipelineBindPoint kPoint>
constexpr auto kUse =
    [](Draws& draws, VkCommandBuffer commands, auto...) { draws.use(commands, kPoint); };
constexpr auto kDraw = kUse<VK_PIPELINE_BIND_POINT_GRAPHICS>;
constexpr auto kDispatch = kUse<VK_PIPELINE_BIND_POINT_COMPUTE>;

constexpr auto kForget = [](Draws& draws, VkCommandBuffer commands, auto...) {
  draws.remove(VK_OBJECT_TYPE_COMMAND_BUFFER, handle_of(commands));
};

void watch_commands(Table<Draws> table) {
  KILN_WATCH(BeginCommandBuffer, kForget);
  KILN_WATCH(EndCommandBuffer, kForget);
  KILN_WATCH(CmdBindPipeline, [](Draws& draws, auto... all) { draws.bind_pipeline(all...); });
  KILN_WATCH(CmdBindDescriptorSets, [](Draws& draws, auto commands, auto point, VkPipelineLayout,
                                       uint32_t first, uint32_t count, auto sets, auto...) {
    draws.bind_sets(commands, point, first, span_of(sets, count));
  });
  KILN_WATCH(CmdPushDescriptorSetKHR, [](Draws& draws, auto commands, auto point, VkPipelineLayout,
                                         uint32_t set, uint32_t count, auto writes) {
    draws.push_set(commands, point, set, span_of(writes, count));
  });
  KILN_WATCH(CmdPushDescriptorSetWithTemplateKHR,
             [](Draws& draws, auto commands, auto updater, VkPipelineLayout, uint32_t set,
                auto data) { draws.push_set(commands, set, updater, data); });
  KILN_WATCH(CmdBindVertexBuffers2,
             [](Draws& draws, auto commands, uint32_t first, uint32_t count, auto, auto, auto,
                auto strides) { draws.set_strides(commands, first, span_of(strides, count)); });
  KILN_WATCH(CmdDraw, kDraw);
  KILN_WATCH(CmdDrawIndexed, kDraw);
  KILN_WATCH(CmdDrawIndirect, kDraw);
  KILN_WATCH(CmdDrawIndexedIndirect, kDraw);
  KILN_WATCH(CmdDrawIndirectCount, kDraw);
  KILN_WATCH(CmdDrawIndexedIndirectCount, kDraw);
  KILN_WATCH(CmdDrawMultiEXT, kDraw);
  KILN_WATCH(CmdDrawMultiIndexedEXT, kDraw);
  KILN_WATCH(CmdDrawMeshTasksEXT, kDraw);
  KILN_WATCH(CmdDrawMeshTasksIndirectEXT, kDraw);
  KILN_WATCH(CmdDrawMeshTasksIndirectCountEXT, kDraw);
  KILN_WATCH(CmdDispatch, kDispatch);
  KILN_WATCH(CmdDispatchBase, kDispatch);
  KILN_WATCH(CmdDispatchIndirect, kDispatch);
}

template <typename Command>
constexpr auto kSetState = [](Draws& draws, VkCommandBuffer commands, auto... arguments) {
  const Command command{Command::kType, nullptr, arguments...};
  draws.set_state(commands, Command::kType, &command);
};

template <typename... Command>
void watch_state(Table<Draws> table, std::type_identity<std::tuple<Command...>>) {
  (table.add<typename Command::Function, Command>(Command::kName, kSetState<Command>), ...);
}

const std::vector<Row>& rows() {
  static const auto* const kRows = [] {
    auto* all = new std::vector<Row>;
    watch_pipelines(Table<Recorder>(*all));
    watch_descriptors(Table<Draws>(*all));
    watch_commands(Table<Draws>(*all));
    watch_state(Table<Draws>(*all), std::type_identity<StateCommands>());
    return all;
  }();
  return *kRows;
}

}  // namespace

WatchedDevice::WatchedDevice(PFN_vkGetDeviceProcAddr next_entry, VkDevice device)
    : entry(next_entry) {
  for (const Row& row : rows())
    next.push_back(find_function<PFN_vkVoidFunction>(entry, device, std::string(row.name)));
}

PFN_vkVoidFunction WatchedDevice::find_hook(std::string_view name) const {
  const auto row = std::ranges::find(rows(), stem_of(name), &Row::name);
  if (row == rows().end()) return nullptr;
  return (row->purpose == Purpose::kDraws ? draws.has_value() : recorder.has_value()) ? row->hook
                                                                                      : nullptr;
}

}  // namespace kiln::vulkan
