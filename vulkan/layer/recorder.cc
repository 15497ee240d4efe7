#include "vulkan/layer/recorder.h"

#include <nlohmann/json.hpp>

#include "vulkan/content_name.h"
#include "vulkan/fossilize_forms.h"
#include "vulkan/layer/ignored.h"
#include "vulkan/registry/object_kinds.h"

namespace kiln::vulkan {
namespace {

// For an object that was not recorded. What refers to it is refused when the capture is read.
constexpr Handle kUnknownName{~uint64_t{0}};

SharedRecord record_of(FozTag tag, const char* group, std::string json, std::string code = "") {
  const Handle name = content_name(group != nullptr ? group : "", code.empty() ? json : code);
  return std::make_shared<Record>(
      name, Writer::Entry{{tag, spell(name)}, group, std::move(json), std::move(code)});
}

SharedRecord record_of(const VkShaderModuleCreateInfo& module) {
  const ObjectKind& kind = kind_of(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  return record_of(kind.tag, kind.group, "",
                   {reinterpret_cast<const char*>(module.pCode), module.codeSize});
}

const VkShaderModuleCreateInfo* inline_module(const VkPipelineShaderStageCreateInfo& stage) {
  return Chain(stage).find<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
}

}  // namespace

// An object's JSON, which may still be amended, and the records that it names.
class Recorder::Draft {
 public:
  Draft(const Recorder& recorder, VkStructureType type, const void* info,
        const Ignored& ignored = {})
      : type_(type) {
    const HandleMap names = [&](VkObjectType object, Handle handle) {
      SharedRecord record = recorder.find(object, handle);
      return record != nullptr ? add_need(std::move(record)) : kUnknownName;
    };
    json = encode(type, info, names, ignored);
  }
  Draft(VkStructureType type, Json given, std::vector<SharedRecord> needs)
      : json(std::move(given)), type_(type), needs_(std::move(needs)) {}

  Handle add_need(SharedRecord record) { return needs_.emplace_back(std::move(record))->name; }

  SharedRecord finish() {
    to_fossilize(json);
    SharedRecord record = record_of(kind_of(type_).tag, kind_of(type_).group, to_text(json));
    record->needs = std::move(needs_);
    return record;
  }

  Json json;

 private:
  VkStructureType type_;
  std::vector<SharedRecord> needs_;
};

Recorder::Recorder(const std::filesystem::path& file, const Json& application,
                   const Writer::Limits& limits)
    : application_(record_of(FozTag::kApplication, nullptr, to_text(application))),
      writer_(file, limits) {}

// It has no entry of its own, as Fossilize writes it within each sampler.
void Recorder::add(const VkSamplerYcbcrConversionCreateInfo& info,
                   VkSamplerYcbcrConversion conversion) {
  const Draft draft(*this, VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO, &info);
  keep(VK_OBJECT_TYPE_SAMPLER_YCBCR_CONVERSION, handle_of(conversion),
       record_of(FozTag::kSampler, nullptr, to_text(draft.json)));
}

void Recorder::add(const VkSamplerCreateInfo& info, VkSampler sampler) {
  const auto* link = Chain(info).find<VkSamplerYcbcrConversionInfo>(
      VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_INFO);
  const SharedRecord conversion =
      link != nullptr ? find(VK_OBJECT_TYPE_SAMPLER_YCBCR_CONVERSION, handle_of(link->conversion))
                      : nullptr;
  Ignored ignored;
  if (conversion != nullptr) ignored.push_back(link);
  Draft draft(*this, VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, &info, ignored);
  if (conversion != nullptr) draft.json["pNext"].push_back(parse_json(conversion->entry.json));
  keep(VK_OBJECT_TYPE_SAMPLER, handle_of(sampler), draft.finish());
}

void Recorder::add(const VkDescriptorSetLayoutCreateInfo& info, VkDescriptorSetLayout layout) {
  SharedRecord record =
      Draft(*this, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, &info, ignored_in(info))
          .finish();
  for (const auto& binding : span_of(info.pBindings, info.bindingCount))
    record->bindings[binding.binding] = binding.descriptorCount;
  keep(VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, handle_of(layout), std::move(record));
}

void Recorder::add(const VkPipelineLayoutCreateInfo& info, VkPipelineLayout layout) {
  keep(VK_OBJECT_TYPE_PIPELINE_LAYOUT, handle_of(layout),
       Draft(*this, VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, &info).finish());
}

void Recorder::add(const VkShaderModuleCreateInfo& info, VkShaderModule module) {
  keep(VK_OBJECT_TYPE_SHADER_MODULE, handle_of(module), record_of(info));
}

void Recorder::add(const VkRenderPassCreateInfo& info, VkRenderPass pass) {
  SharedRecord record = Draft(*this, VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, &info).finish();
  record->pass = Pass::of(info);
  keep(VK_OBJECT_TYPE_RENDER_PASS, handle_of(pass), std::move(record));
}

void Recorder::add(const VkRenderPassCreateInfo2& info, VkRenderPass pass) {
  SharedRecord record = Draft(*this, VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2, &info).finish();
  record->pass = Pass::of(info);
  keep(VK_OBJECT_TYPE_RENDER_PASS, handle_of(pass), std::move(record));
}

void Recorder::add(const VkGraphicsPipelineCreateInfo& info, VkPipeline pipeline) {
  const SharedRecord pass = find(VK_OBJECT_TYPE_RENDER_PASS, handle_of(info.renderPass));
  Ignored ignored = ignored_in(info, pass != nullptr ? &*pass->pass : nullptr);
  const bool has_stages = std::ranges::count(ignored, static_cast<const void*>(&info.pStages)) == 0;
  add_pipeline(VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, info,
               span_of(info.pStages, has_stages ? info.stageCount : 0), std::move(ignored),
               pipeline);
}

void Recorder::add(const VkComputePipelineCreateInfo& info, VkPipeline pipeline) {
  add_pipeline(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, info, {&info.stage, 1}, {},
               pipeline);
}

void Recorder::add(const VkRayTracingPipelineCreateInfoKHR& info, VkPipeline pipeline) {
  add_pipeline(VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR, info,
               span_of(info.pStages, info.stageCount), {}, pipeline);
}

// SPIR-V that is chained to a stage becomes a module, which drivers key alike.
template <typename Info>
void Recorder::add_pipeline(VkStructureType type, const Info& info,
                            std::span<const VkPipelineShaderStageCreateInfo> stages,
                            Ignored ignored, VkPipeline pipeline) {
  ignored.push_back(static_cast<const void*>(&info.basePipelineHandle));
  for (const auto& stage : stages) ignored.push_back(inline_module(stage));
  Draft draft(*this, type, &info, ignored);
  drop_hints(draft.json);
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].module != VK_NULL_HANDLE || inline_module(stages[i]) == nullptr) continue;
    Json& stage = draft.json.contains("stage") ? draft.json["stage"] : draft.json["stages"][i];
    stage["module"] = spell(draft.add_need(record_of(*inline_module(stages[i]))));
  }
  const SharedRecord record = draft.finish();
  if (pipeline != VK_NULL_HANDLE) keep(VK_OBJECT_TYPE_PIPELINE, handle_of(pipeline), record);
  write(record);
}

void Recorder::add_use(Json use, std::vector<SharedRecord> needs) {
  write(Draft(UseInfo::kType, std::move(use), std::move(needs)).finish());
}

void Recorder::keep(VkObjectType type, Handle handle, SharedRecord record) {
  const std::lock_guard lock(mutex_);
  records_[type][handle] = std::move(record);
}

void Recorder::remove(VkObjectType type, Handle handle) {
  const std::lock_guard lock(mutex_);
  records_[type].erase(handle);
}

SharedRecord Recorder::find(VkObjectType type, Handle handle) const {
  const std::lock_guard lock(mutex_);
  const auto records = records_.find(type);
  if (records == records_.end()) return nullptr;
  const auto found = records->second.find(handle);
  return found == records->second.end() ? nullptr : found->second;
}

void Recorder::list_unwritten(const SharedRecord& record, std::vector<SharedRecord>& list) const {
  if (written_.contains(record->name)) {
    // An equal object was written, so this one's copy is not needed.
    record->entry = {};
    record->needs.clear();
    return;
  }
  if (std::ranges::find(list, record->name, &Record::name) != list.end()) return;
  for (const SharedRecord& need : record->needs) list_unwritten(need, list);
  list.push_back(record);
}

// All or nothing, so that no entry refers to one that was dropped.
void Recorder::write(const SharedRecord& record) {
  const std::lock_guard lock(mutex_);
  std::vector<SharedRecord> list;
  list_unwritten(application_, list);
  list_unwritten(record, list);
  size_t bytes = 0;
  for (const SharedRecord& one : list) bytes += one->entry.bytes();
  if (!writer_.admits(bytes)) return;
  for (const SharedRecord& one : list) {
    writer_.append(std::exchange(one->entry, {}));
    written_.insert(one->name);
    one->needs.clear();
  }
}

}  // namespace kiln::vulkan
