#include "vulkan/replay/replayer.h"

#include <cstring>

#include "vulkan/registry/description.h"
#include "vulkan/replay/first_use.h"
#include "vulkan/replay/support.h"

namespace kiln::vulkan {
namespace {

using Clock = std::chrono::steady_clock;

struct CompileRequired : std::runtime_error {
  CompileRequired() : std::runtime_error("it is not in the driver's cache") {}
};

template <typename Info>
void add_flag(Info& pipeline, VkPipelineCreateFlags flag) {
  pipeline.flags |= flag;
#ifdef VK_KHR_maintenance5
  using Wide = VkPipelineCreateFlags2CreateInfoKHR;
  if (const Wide* wide = Chain(pipeline).template find<Wide>(
          VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR)) {
    const_cast<Wide*>(wide)->flags |= flag;
  }
#endif
}

// Creates the objects of one description. The driver sees each only once it is known to support it.
class Replay {
 public:
  Replay(const Device& device, const ModuleSource& modules, const ReplayOptions& options,
         Outcome& outcome)
      : device_(device),
        vk_(device.vk()),
        modules_(modules),
        options_(options),
        outcome_(outcome) {}

  void run(const Description& description) {
    if (options_.only_if_cached) device_.require("pipelineCreationCacheControl");
    cache_ = scope_.create(vk_.device, vk_.CreatePipelineCache, vk_.DestroyPipelineCache,
                           {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO});
    UseInfo use{};
    bool is_recorded = false;
    for (const Description::Object& object : description.objects) {
      is_recorded = object.kind->tag == FozTag::kUse;
      if (is_recorded) {
        use = decoder_.decode<UseInfo>(UseInfo::kType, object.info);
        continue;
      }
      const Handle made = handles_[{object.kind->object, object.name}] = create(object);
      use = {};
      if (object.kind->object == VK_OBJECT_TYPE_PIPELINE)
        use.pipeline = native_of<VkPipeline>(made);
    }
    if (use.pipeline == VK_NULL_HANDLE) refuse_invalid("the description has no pipeline");
    if (!options_.first_use || device_.properties().deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
      return;
    require_needs();
    const Clock::time_point start = Clock::now();
    use_once(device_, objects_, use.pipeline, is_recorded ? &use : nullptr);
    outcome_.first_use = Clock::now() - start;
  }

 private:
  Handle find(VkObjectType type, Handle name) const {
    const auto found = handles_.find({type, name});
    if (found == handles_.end()) refuse_invalid("the description lacks the object " + spell(name));
    return found->second;
  }

  void require_needs() const {
    for (const Need need : decoder_.needs()) device_.require(need);
  }

  template <typename Info>
  Info& decode(const Description::Object& object) {
    Info& info = decoder_.decode<Info>(object.kind->type, object.info);
    require_needs();
    return info;
  }

  Handle create(const Description::Object& object) {
    switch (object.kind->type) {
      case VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO:
        return handle_of(create_module(object.info.at("sha256")));
      case VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO:
        return handle_of(create_sampler(decode<VkSamplerCreateInfo>(object)));
      case VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO:
        return handle_of(create_set_layout(decode<VkDescriptorSetLayoutCreateInfo>(object)));
      case VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO:
        return handle_of(create_layout(decode<VkPipelineLayoutCreateInfo>(object)));
      case VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO:
        return handle_of(create_pass(vk_.CreateRenderPass, decode<VkRenderPassCreateInfo>(object)));
      case VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2:
        return handle_of(
            create_pass(vk_.CreateRenderPass2, decode<VkRenderPassCreateInfo2>(object)));
      case VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO: {
        auto& info = decode<VkGraphicsPipelineCreateInfo>(object);
        return handle_of(
            objects_.graphics.emplace(create_pipeline(vk_.CreateGraphicsPipelines, info), &info)
                .first->first);
      }
      case VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO: {
        auto& info = decode<VkComputePipelineCreateInfo>(object);
        return handle_of(
            objects_.compute.emplace(create_pipeline(vk_.CreateComputePipelines, info), &info)
                .first->first);
      }
      default:
        return handle_of(create_pipeline(vk_.CreateRayTracingPipelinesKHR,
                                         decode<VkRayTracingPipelineCreateInfoKHR>(object),
                                         VkDeferredOperationKHR{}));
    }
  }

  VkShaderModule create_module(const std::string& digest) {
    const std::optional<std::string> code = modules_(digest);
    if (!code) refuse_invalid("the module " + to_text(digest.substr(0, 64)) + " is missing");
    if (code->size() % sizeof(uint32_t) != 0) refuse_invalid("a module is not whole words");
    std::vector<uint32_t> words(code->size() / sizeof(uint32_t));
    code->copy(reinterpret_cast<char*>(words.data()), code->size());
    Shader shader = Shader::read(words);
    for (const Need need : shader.needs) device_.require(need);
    const VkShaderModule module =
        scope_.create(vk_.device, vk_.CreateShaderModule, vk_.DestroyShaderModule,
                      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                       .codeSize = code->size(),
                       .pCode = words.data()});
    objects_.shaders[module] = std::move(shader);
    return module;
  }

  // A capture has a conversion's create info in the place of its handle.
  VkSampler create_sampler(VkSamplerCreateInfo& info) {
    check_support(device_, info);
    VkSamplerYcbcrConversionInfo handle{VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO};
    for (auto* link = reinterpret_cast<VkBaseOutStructure*>(&info); link->pNext;
         link = link->pNext) {
      if (link->pNext->sType != VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO) continue;
      device_.require("samplerYcbcrConversion");
      auto& conversion = *reinterpret_cast<VkSamplerYcbcrConversionCreateInfo*>(link->pNext);
      if (device_.format(conversion.format).optimalTilingFeatures == 0)
        throw Lack("images of format " + std::to_string(conversion.format));
      handle.pNext = std::exchange(conversion.pNext, nullptr);
      handle.conversion = scope_.create(vk_.device, vk_.CreateSamplerYcbcrConversion,
                                        vk_.DestroySamplerYcbcrConversion, conversion);
      link->pNext = reinterpret_cast<VkBaseOutStructure*>(&handle);
      break;
    }
    return scope_.create(vk_.device, vk_.CreateSampler, vk_.DestroySampler, info);
  }

  VkDescriptorSetLayout create_set_layout(const VkDescriptorSetLayoutCreateInfo& info) {
    check_support(device_, info);
    const VkDescriptorSetLayout layout = scope_.create(vk_.device, vk_.CreateDescriptorSetLayout,
                                                       vk_.DestroyDescriptorSetLayout, info);
    objects_.set_layouts[layout] = &info;
    return layout;
  }

  VkPipelineLayout create_layout(const VkPipelineLayoutCreateInfo& info) {
    check_support(device_, objects_, info);
    const VkPipelineLayout layout =
        scope_.create(vk_.device, vk_.CreatePipelineLayout, vk_.DestroyPipelineLayout, info);
    objects_.layouts[layout] = &info;
    return layout;
  }

  template <typename Make, typename Info>
  VkRenderPass create_pass(Make make, const Info& info) {
    Pass facts = Pass::of(info);
    check_support(device_, facts);
    const VkRenderPass pass = scope_.create(vk_.device, make, vk_.DestroyRenderPass, info);
    objects_.passes[pass] = std::move(facts);
    return pass;
  }

  template <typename Make, typename Info, typename... Deferral>
  VkPipeline create_pipeline(Make make, Info& info, Deferral... deferral) {
    check_support(device_, objects_, info);
    if (make == nullptr) throw Lack("the command that creates such a pipeline");
    if (options_.only_if_cached)
      add_flag(info, VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT);
    VkPipeline pipeline = VK_NULL_HANDLE;
    const Clock::time_point start = Clock::now();
    const VkResult result = make(vk_.device, deferral..., cache_, 1, &info, nullptr, &pipeline);
    outcome_.creation += Clock::now() - start;
    if (result == VK_PIPELINE_COMPILE_REQUIRED) throw CompileRequired();
    check(result, "create the pipeline");
    scope_.at_end([this, pipeline] { vk_.DestroyPipeline(vk_.device, pipeline, nullptr); });
    return pipeline;
  }

  const Device& device_;
  const DeviceFunctions& vk_;
  const ModuleSource& modules_;
  const ReplayOptions& options_;
  Outcome& outcome_;
  std::map<std::pair<VkObjectType, Handle>, Handle> handles_;
  Decoder decoder_{[this](VkObjectType type, Handle name) { return find(type, name); }};
  Objects objects_;
  VkPipelineCache cache_ = VK_NULL_HANDLE;
  Scope scope_;
};

Verdict verdict_of(Refusal::Kind kind) {
  if (kind == Refusal::Kind::kUnsupported) return Verdict::kUnknownState;
  return kind == Refusal::Kind::kInternal ? Verdict::kFailed : Verdict::kInvalid;
}

Outcome attempt(const std::function<void(Outcome&)>& work) {
  Outcome outcome;
  const auto fail = [&](Verdict verdict, const std::exception& cause) {
    outcome.verdict = verdict;
    outcome.message = cause.what();
  };
  try {
    work(outcome);
  } catch (const CompileRequired& cause) {
    fail(Verdict::kCompileRequired, cause);
  } catch (const Lack& cause) {
    fail(Verdict::kUnsupported, cause);
  } catch (const Refusal& cause) {
    fail(verdict_of(cause.kind()), cause);
  } catch (const Json::exception& cause) {
    fail(Verdict::kInvalid, cause);
  }
  // It may quote the description, and goes into logs and messages that must be UTF-8.
  std::ranges::replace_if(
      outcome.message, [](uint8_t byte) { return byte < ' ' || byte > '~'; }, '?');
  return outcome;
}

}  // namespace

struct Replayer::State {
  // Returns whether it made a device.
  bool prepare(const Json& wanted) {
    Decoder decoder({});
    const auto& info = decoder.decode<ProgramInfo>(ProgramInfo::kType, wanted);
    if (device && program == to_text(wanted)) return false;
    device.emplace(entry, device_index, info);
    program = to_text(wanted);
    return true;
  }

  PFN_vkGetInstanceProcAddr entry;
  uint32_t device_index;
  std::string program;
  std::optional<Device> device;
};

Replayer::Replayer(PFN_vkGetInstanceProcAddr entry, uint32_t device_index)
    : state_(std::make_unique<State>(entry, device_index)) {}

Replayer::~Replayer() = default;

bool Replayer::prepare(std::string_view description) {
  bool is_new = false;
  attempt([&](Outcome&) { is_new = state_->prepare(Description::parse(description).program); });
  return is_new;
}

Outcome Replayer::replay(std::string_view description, const ModuleSource& modules,
                         const ReplayOptions& options) {
  return attempt([&](Outcome& outcome) {
    const Description parsed = Description::parse(description);
    state_->prepare(parsed.program);
    Replay(*state_->device, modules, options, outcome).run(parsed);
  });
}

}  // namespace kiln::vulkan
