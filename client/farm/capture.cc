#include "client/farm/capture.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "client/vulkan_stage.h"
#include "compiler_core/support/refusal.h"
#include "proto/protocol.h"
#include "vulkan/foz_objects.h"

namespace kiln::client {
namespace {

namespace fs = std::filesystem;
using vulkan::catch_faults;
using vulkan::FozArchive;
using vulkan::FozName;
using vulkan::FozTag;
using vulkan::Json;
using vulkan::member;
using vulkan::Place;

constexpr std::string_view kNoObject = "0000000000000000";

v1::Selection selection_of(const Json& stage) {
  v1::Selection selection;
  selection.set_entry(stage.at("name"));
  selection.set_stage(stage_of_bit(stage.at("stage").get<uint32_t>()));

  const Json& constants = member(stage, "specializationInfo");
  const std::string data = constants.contains("data") ? vulkan::from_base64(constants["data"]) : "";
  for (const Json& entry : member(constants, "mapEntries")) {
    const size_t offset = entry.at("offset");
    const size_t size = entry.at("size");
    uint64_t bits = 0;
    if (size > sizeof bits || offset > data.size() || size > data.size() - offset) {
      refuse_invalid("a specialisation constant lies outside the pipeline's data");
    }
    if (size == 0) continue;
    std::memcpy(&bits, data.data() + offset, size);
    v1::Constant& constant = *selection.add_constants();
    constant.set_id(entry.at("constantID"));
    constant.set_bits(bits);
  }
  return selection;
}

// NAME, for NAME.foz and NAME.2.foz.
fs::path base_of(fs::path path) {
  if (absl::AsciiStrToLower(path.extension().string()) != ".foz") return path;
  const std::string part = path.replace_extension().extension();
  const bool is_number =
      part.size() > 1 && std::all_of(part.begin() + 1, part.end(), absl::ascii_isdigit);
  return is_number ? path.replace_extension() : path;
}

}  // namespace

class CaptureReader::Capture {
 public:
  explicit Capture(const Paths& paths) {
    for (const fs::path& path : paths) open_part(path);
    for (auto& [path, part] : parts_) add_pipelines(part);
    for (auto& [path, part] : parts_) add_unused_modules(part);
  }

  void list_parts_with_shaders(Paths& paths) const {
    for (const auto& [path, part] : parts_) {
      if (std::ranges::any_of(part.inputs, [](const Input& input) { return input.problem.ok(); }))
        paths.insert(path.lexically_normal());
    }
  }

  bool has(const fs::path& file) const { return parts_.contains(file); }

  void add(const Input& file, Inputs& inputs) const {
    const Part& part = parts_.at(file.path);
    for (Input input : part.inputs) {
      input.path = file.path;
      input.label = file.label;
      inputs.list.push_back(std::move(input));
    }
    if (const uint64_t lost = part.archive->lost_bytes(); lost != 0) {
      inputs.warnings.push_back(absl::StrCat(file.path, ": the capture is cut off; its last ", lost,
                                             " bytes are not a whole entry"));
    } else if (part.inputs.empty()) {
      inputs.warnings.push_back(file.path + ": the capture has no shader");
    }
  }

 private:
  struct Part {
    vulkan::SharedArchive archive;
    std::vector<Input> inputs;
    // Absent if it does not describe the application.
    std::optional<bool> is_robust;
  };

  void open_part(const fs::path& path) {
    absl::StatusOr<FozArchive> opened = FozArchive::open(path);
    Part& part = parts_[path];
    if (!opened.ok()) part.inputs.push_back({.problem = opened.status()});
    part.archive = std::make_shared<const FozArchive>(std::move(opened).value_or(FozArchive()));
    for (const uint64_t gap : part.archive->gaps()) {
      part.inputs.push_back({.problem = absl::InvalidArgumentError(
                                 absl::StrCat("the capture is damaged near byte ", gap))});
    }
    index_.add(part.archive);
    for (const auto& [name, entry] : part.archive->entries()) {
      if (name.tag == FozTag::kApplication && is_object(entry)) read_application(part, name);
    }
  }

  Place place_of(const FozName& name, const char* what) const {
    return index_.find(reading_->archive, {&name.tag, 1}, name.hash, what);
  }

  // Many pipelines share one.
  const Json& shared_object(FozTag tag, const Json& hash, const char* what) {
    const Place place = place_of({tag, hash}, what);
    const auto known = objects_.find(place);
    return known != objects_.end() ? known->second : objects_[place] = place.read_object();
  }

  void read_application(Part& part, const FozName& name) {
    const absl::Status status = catch_faults([&] {
      const Json entry = Place{part.archive, name}.read_entry();
      const bool is_robust =
          member(member(entry, "physicalDeviceFeatures"), "robustBufferAccess") == 1;
      part.is_robust = is_robust || part.is_robust.value_or(false);
      is_any_robust_ |= is_robust;
    });
    if (!status.ok()) part.inputs.push_back({.problem = status});
  }

  v1::PipelineLayout layout_of(const Json& pipeline) {
    v1::PipelineLayout layout;
    if (pipeline.at("layout") == kNoObject) return layout;
    const Json& whole =
        shared_object(FozTag::kPipelineLayout, pipeline["layout"], "pipeline layout");
    for (const Json& range : member(whole, "pushConstantRanges")) {
      layout.set_push_bytes(std::max(layout.push_bytes(), range.at("offset").get<uint32_t>() +
                                                              range.at("size").get<uint32_t>()));
    }
    for (uint32_t set = 0; set < member(whole, "setLayouts").size(); ++set) {
      const Json& hash = whole["setLayouts"].at(set);
      if (hash == kNoObject) continue;
      for (const Json& given :
           member(shared_object(FozTag::kSetLayout, hash, "set layout"), "bindings")) {
        v1::PipelineLayout::Binding& binding = *layout.add_bindings();
        binding.set_set(set);
        binding.set_binding(given.at("binding"));
        binding.set_type(given.at("descriptorType"));
        binding.set_count(given.at("descriptorCount"));
        binding.set_stages(given.at("stageFlags"));
      }
    }
    return layout;
  }

  void add_colour_formats(const Json& pipeline, v1::PipelineState& state) {
    if (pipeline.at("renderPass") == kNoObject) {
      for (const Json& next : member(pipeline, "pNext")) {
        if (next.at("sType") != VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO) continue;
        for (const Json& format : member(next, "colorAttachmentFormats"))
          state.add_colour_formats(format);
      }
      return;
    }
    const Json& pass = shared_object(FozTag::kRenderPass, pipeline["renderPass"], "render pass");
    const Json& subpass = pass.at("subpasses").at(pipeline.at("subpass").get<size_t>());
    for (const Json& colour : member(subpass, "colorAttachments")) {
      const uint32_t index = colour.at("attachment");
      state.add_colour_formats(index == VK_ATTACHMENT_UNUSED
                                   ? 0
                                   : pass.at("attachments").at(index).at("format").get<uint32_t>());
    }
  }

  // Only what that stage's code can depend on, so that pipelines share results.
  v1::PipelineState state_of(const Json& pipeline, v1::Stage stage) {
    const Json& dynamic = member(member(pipeline, "dynamicState"), "dynamicState");
    const auto fixed = [&](const char* group, const char* field, uint32_t dynamic_state) {
      const Json& value = member(member(pipeline, group), field);
      const bool is_fixed =
          !value.is_null() && std::count(dynamic.begin(), dynamic.end(), dynamic_state) == 0;
      return is_fixed ? std::optional<uint32_t>(value) : std::nullopt;
    };
    v1::PipelineState state;
    if (reading_->is_robust.value_or(is_any_robust_)) state.set_robust_access(true);
    if (stage == v1::STAGE_VERTEX) {
      state.set_draws_points(
          fixed("inputAssemblyState", "topology", VK_DYNAMIC_STATE_PRIMITIVE_TOPOLOGY) ==
          VK_PRIMITIVE_TOPOLOGY_POINT_LIST);
    } else if (stage == v1::STAGE_TESS_CONTROL) {
      state.set_patch_vertices(fixed("tessellationState", "patchControlPoints",
                                     VK_DYNAMIC_STATE_PATCH_CONTROL_POINTS_EXT)
                                   .value_or(0));
    } else if (stage == v1::STAGE_FRAGMENT) {
      state.set_samples(fixed("multisampleState", "rasterizationSamples",
                              VK_DYNAMIC_STATE_RASTERIZATION_SAMPLES_EXT)
                            .value_or(1));
      state.set_alpha_to_coverage(fixed("multisampleState", "alphaToCoverageEnable",
                                        VK_DYNAMIC_STATE_ALPHA_TO_COVERAGE_ENABLE_EXT) == 1U);
      add_colour_formats(pipeline, state);
    }
    return state;
  }

  Input input_of(const FozName& module, Variant variant) {
    Input input{.variant = std::make_shared<const Variant>(std::move(variant))};
    const Place place = place_of(module, "module");
    input.read = [place]() -> absl::StatusOr<std::string> {
      std::string code;
      absl::Status status = catch_faults([&] { code = place.read_module(); });
      if (!status.ok()) return status;
      return code;
    };
    auto [digest, is_new] = digests_.try_emplace(place);
    if (is_new) digest->second = digest_of(input, "");
    input.problem = digest->second.status();
    if (input.problem.ok()) input.digest = *digest->second;
    return input;
  }

  void add_pipeline(const FozName& name, Part& part, std::set<std::string>& seen) {
    const Json pipeline = Place{part.archive, name}.read_object();
    const v1::PipelineLayout layout = layout_of(pipeline);
    const auto add_stage = [&](const Json& stage) {
      Variant variant{.selection = selection_of(stage), .layout = layout};
      variant.name = name.hash + "-" + protocol::name_of(variant.selection.stage());
      variant.state = state_of(pipeline, variant.selection.stage());
      const FozName module{FozTag::kModule, stage.at("module")};
      const cache::Digest use = cache::FieldHasher()
                                    .add(module.hash)
                                    .add(variant.selection.SerializeAsString())
                                    .add(variant.state.SerializeAsString())
                                    .add(layout.SerializeAsString())
                                    .finish();
      if (!seen.insert(use.bytes()).second) return;
      used_.emplace(module, part.inputs.emplace_back(input_of(module, std::move(variant))).digest);
    };
    if (pipeline.contains("stage")) add_stage(pipeline["stage"]);
    for (const Json& stage : member(pipeline, "stages")) add_stage(stage);
  }

  void add_pipelines(Part& part) {
    reading_ = &part;
    std::set<std::string> seen;
    for (const auto& [name, entry] : part.archive->entries()) {
      const bool is_pipeline =
          name.tag == FozTag::kGraphicsPipeline || name.tag == FozTag::kComputePipeline;
      if (!is_pipeline || !is_object(entry)) continue;
      const absl::Status status = catch_faults([&] { add_pipeline(name, part, seen); });
      if (status.ok()) continue;
      part.inputs.push_back(
          {.variant = std::make_shared<const Variant>(name.hash), .problem = status});
    }
  }

  void add_unused_modules(Part& part) {
    reading_ = &part;
    for (const auto& [name, entry] : part.archive->entries()) {
      if (name.tag != FozTag::kModule || !is_object(entry)) continue;
      Input input = input_of(name, {.name = name.hash});
      if (!used_.contains({name, input.digest})) part.inputs.push_back(std::move(input));
    }
  }

  std::map<fs::path, Part> parts_;
  const Part* reading_ = nullptr;
  vulkan::ObjectIndex index_;
  std::map<Place, Json> objects_;
  std::map<Place, absl::StatusOr<cache::Digest>> digests_;
  // The modules of pipelines. One that is damaged has no digest.
  std::set<std::pair<FozName, std::optional<cache::Digest>>> used_;
  bool is_any_robust_ = false;
};

CaptureReader::CaptureReader() = default;
CaptureReader::~CaptureReader() = default;

CaptureReader::Paths CaptureReader::parts_of(const fs::path& file) {
  if (const fs::path folder = file.parent_path(); listed_folders_.insert(folder).second) {
    std::error_code error;
    for (const fs::path& other : fs::directory_iterator(folder / ".", error)) {
      const fs::path path = folder / other.filename();
      if (base_of(path) != path) parts_by_base_[base_of(path)].insert(path);
    }
  }
  Paths parts = parts_by_base_[base_of(file)];
  parts.insert(file);
  return parts;
}

void CaptureReader::add(const Input& file, Inputs& inputs) {
  if (!capture_ || !capture_->has(file.path)) {
    capture_ = std::make_unique<Capture>(parts_of(file.path));
    capture_->list_parts_with_shaders(with_shaders_);
  }
  capture_->add(file, inputs);
  added_.insert(fs::path(file.path).lexically_normal());
}

void CaptureReader::warn_of_parts_left_out(Inputs& inputs) const {
  for (const fs::path& path : with_shaders_) {
    if (added_.contains(path)) continue;
    inputs.warnings.push_back(
        path.string() + ": this part of the capture was not named, so its shaders are left out");
  }
}

}  // namespace kiln::client
