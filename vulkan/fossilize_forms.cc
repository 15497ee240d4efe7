#include "vulkan/fossilize_forms.h"

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

#include "compiler_core/support/refusal.h"
#include "vulkan/foz_objects.h"

namespace kiln::vulkan {
namespace {

// Kiln's addition to an application's entry.
constexpr const char* kProgram = "kilnProgram";
// VkPipelineCreateFlags2CreateInfo, which older headers lack.
constexpr uint32_t kFlags2Type = 1000470005;
// No structure nests so deeply.
constexpr int kMaxDepth = 24;

using Change = void (*)(Json&);

// The form of the members that have that name, or of each of their elements.
struct Form {
  std::string_view name;
  bool is_of_elements;
  // Only in a structure of this type, if one is given.
  VkStructureType type;
  Change write;
  Change read;
};

void write_bytes(Json& bytes) {
  const auto values = bytes.get<std::vector<uint8_t>>();
  bytes = absl::Base64Escape(std::string(values.begin(), values.end()));
}

void read_bytes(Json& text) {
  const std::string bytes = from_base64(text);
  if (bytes.size() > 1U << 18) refuse_over_limit("specialisation data has over 256 KiB");
  text = std::vector<uint8_t>(bytes.begin(), bytes.end());
}

void write_rectangle(Json& rectangle) {
  Json flat = rectangle.at("offset");
  flat.update(rectangle.at("extent"));
  rectangle = std::move(flat);
}

void read_rectangle(Json& flat) {
  Json rectangle;
  for (const auto& [name, value] : flat.items())
    rectangle[name == "x" || name == "y" ? "offset" : "extent"][name] = std::move(value);
  flat = std::move(rectangle);
}

void write_swizzle(Json& swizzle) {
  swizzle = Json::array({swizzle.at("r"), swizzle.at("g"), swizzle.at("b"), swizzle.at("a")});
}

void read_swizzle(Json& list) {
  const auto [r, g, b, a] = list.get<std::array<uint32_t, 4>>();
  list = {{"r", r}, {"g", g}, {"b", b}, {"a", a}};
}

void write_type_list(Json& list) { list = list.value("descriptorTypes", Json::array()); }
void read_type_list(Json& types) {
  types = {{"descriptorTypes", types.get<std::vector<uint32_t>>()}};
}

constexpr auto kForms = std::to_array<Form>({
    {"data", false, kUntyped, write_bytes, read_bytes},
    {"scissors", true, kUntyped, write_rectangle, read_rectangle},
    {"discardRectangles", true, kUntyped, write_rectangle, read_rectangle},
    {"mutableDescriptorTypeLists", true, kUntyped, write_type_list, read_type_list},
    {"components", false, VK_STRUCTURE_TYPE_SAMPLER_YCBCR_CONVERSION_CREATE_INFO, write_swizzle,
     read_swizzle},
});

void change_forms(Json& json, Change Form::* direction, int depth) {
  if (depth > kMaxDepth) refuse_invalid("the capture's entry is nested too deeply");
  for (auto item = json.begin(); json.is_structured() && item != json.end(); ++item) {
    change_forms(*item, direction, depth + 1);
    if (!json.is_object()) continue;
    const auto form = std::ranges::find(kForms, item.key(), &Form::name);
    if (form == kForms.end() || (form->type != kUntyped && member(json, "sType") != form->type))
      continue;
    if (form->is_of_elements) {
      std::ranges::for_each(item->get_ref<Json::array_t&>(), (*form).*direction);
    } else {
      ((*form).*direction)(*item);
    }
  }
}

void add_enabled(const Json& group, std::set<std::string>& features) {
  for (const auto& [name, value] : group.items()) {
    if (name != "sType" && name != "pNext" && value.get<uint32_t>() != 0) features.insert(name);
  }
}

}  // namespace

void to_fossilize(Json& object) { change_forms(object, &Form::write, 0); }
void from_fossilize(Json& object) { change_forms(object, &Form::read, 0); }

void drop_hints(Json& pipeline) {
  const auto clear = [](Json& flags) {
    flags =
        flags.get<uint64_t>() & ~uint64_t{VK_PIPELINE_CREATE_DERIVATIVE_BIT |
                                          VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT |
                                          VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT};
  };
  clear(pipeline.at("flags"));
  pipeline["basePipelineHandle"] = spell(Handle{});
  pipeline["basePipelineIndex"] = -1;
  if (!pipeline.contains("pNext")) return;
  for (Json& link : pipeline["pNext"]) {
    if (member(link, "sType") == kFlags2Type) clear(link.at("flags"));
  }
}

Json application_entry(const Json& program, const VkDeviceCreateInfo& device) {
  const Json& enabled = program.at("features");
  const auto flag = [&](const char* name) {
    return static_cast<uint32_t>(std::count(enabled.begin(), enabled.end(), name));
  };
  Json features = {{"robustBufferAccess", flag("robustBufferAccess")}};
  for (const VkBaseInStructure& link : Chain(device)) {
    const FeatureGroup* group = find_feature_group(link.sType);
    if (group == nullptr || !group->is_in_fossilize) continue;
    Json& json = features["pNext"].emplace_back(Json{{"sType", static_cast<uint32_t>(link.sType)}});
    for (const char* name : group->names) json[name] = flag(name);
  }
  return {{"version", 6},
          {"applicationInfo", program.at("applicationInfo")},
          {"physicalDeviceFeatures", std::move(features)},
          {kProgram, program}};
}

Json program_of(Json entry) {
  if (entry.contains(kProgram)) return std::move(entry[kProgram]);
  Json program = Json::object();
  if (entry.contains("applicationInfo"))
    program["applicationInfo"] = std::move(entry["applicationInfo"]);
  std::set<std::string> features;
  const Json& first = member(entry, "physicalDeviceFeatures");
  add_enabled(first, features);
  for (const Json& group : member(first, "pNext")) {
    const auto type = static_cast<VkStructureType>(group.at("sType").get<uint32_t>() & kUntyped);
    const size_t before = features.size();
    add_enabled(group, features);
    if (features.size() != before && find_feature_group(type) == nullptr)
      program["pNext"].push_back(unrecorded(type));
  }
  program["features"] = features;
  return program;
}

}  // namespace kiln::vulkan
