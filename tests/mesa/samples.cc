#include "tests/mesa/samples.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/substitute.h>

#include <nlohmann/json.hpp>

#include "mesa/kernel_interface.h"
#include "tests/mesa/peers.h"
#include "tests/support/glsl.h"
#include "vulkan/foz.h"

namespace kiln::test {
namespace {

using nlohmann::json;
using vulkan::FozTag;

class Capture {
 public:
  std::string add(FozTag tag, const char* group, const json& object) {
    const std::string hash = absl::StrFormat("%016x", ++count_);
    const json payload = {{"version", 6}, {group, {{hash, object}}}};
    bytes_ += vulkan::capture_entry({tag, hash}, payload.dump());
    return hash;
  }

  json add_stage(Stage stage, VkShaderStageFlagBits bit, const std::string& source) {
    const std::string code =
        compile_glsl(stage, "#version 450\n" + source, {.target_env = "vulkan1.0"});
    const std::string module =
        add(FozTag::kModule, "shaderModules",
            {{"flags", 0}, {"codeSize", code.size()}, {"code", absl::Base64Escape(code)}});
    return {{"flags", 0}, {"stage", bit}, {"module", module}, {"name", "main"}};
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_{vulkan::kFozHeader};
  int count_ = 0;
};

constexpr const char* kSetLayout = R"({"flags": 0, "bindings": [
  {"binding": 0, "descriptorType": 7, "descriptorCount": 1, "stageFlags": 32},
  {"binding": 1, "descriptorType": 1, "descriptorCount": 1, "stageFlags": 48}]})";
constexpr const char* kRenderPass = R"({"flags": 0,
  "attachments": [{"flags": 0, "format": 37, "samples": 1, "loadOp": 1, "storeOp": 0,
    "stencilLoadOp": 2, "stencilStoreOp": 1, "initialLayout": 0, "finalLayout": 1}],
  "subpasses": [{"flags": 0, "pipelineBindPoint": 0,
    "colorAttachments": [{"attachment": 0, "layout": 2}]}]})";
constexpr const char* kGraphicsState = R"({"flags": 0, "subpass": 0,
  "vertexInputState": {"flags": 0, "attributes": [], "bindings": []},
  "inputAssemblyState": {"flags": 0, "topology": 3, "primitiveRestartEnable": 0},
  "viewportState": {"flags": 0, "viewportCount": 1, "scissorCount": 1},
  "rasterizationState": {"flags": 0, "lineWidth": 1.0},
  "multisampleState": {"flags": 0, "rasterizationSamples": 1},
  "colorBlendState": {"flags": 0, "attachments": [{"colorWriteMask": 15}]},
  "dynamicState": {"flags": 0, "dynamicState": [0, 1]}})";

std::string sample_capture() {
  Capture capture;
  const std::string set = capture.add(FozTag::kSetLayout, "setLayouts", json::parse(kSetLayout));
  const std::string layout = capture.add(FozTag::kPipelineLayout, "pipelineLayouts",
                                         {{"flags", 0}, {"setLayouts", {set}}});
  json graphics = json::parse(kGraphicsState);
  graphics["layout"] = layout;
  graphics["renderPass"] =
      capture.add(FozTag::kRenderPass, "renderPasses", json::parse(kRenderPass));
  const json vertex = capture.add_stage(Stage::kVertex, VK_SHADER_STAGE_VERTEX_BIT, R"(
      layout(location = 0) out vec2 at;
      void main() {
        at = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
        gl_Position = vec4(at * 4 - 1, 0, 1);
      })");

  constexpr absl::string_view kFragment = R"(
      layout(binding = 1) uniform sampler2D image;
      layout(location = 0) in vec2 at;
      layout(location = 0) out vec4 colour;
      void main() { colour = $0; })";
  for (const char* colour : {"texture(image, at)", "sin(texture(image, at))"}) {
    graphics["stages"] = {vertex, capture.add_stage(Stage::kFragment, VK_SHADER_STAGE_FRAGMENT_BIT,
                                                    absl::Substitute(kFragment, colour))};
    capture.add(FozTag::kGraphicsPipeline, "graphicsPipelines", graphics);
  }
  constexpr absl::string_view kCompute = R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Data { vec4 value; };
      layout(binding = 1) uniform sampler2D image;
      void main() { value = $0; })";
  for (const char* value : {"cos(value)", "textureLod(image, value.xy, 0)"}) {
    const json stage = capture.add_stage(Stage::kCompute, VK_SHADER_STAGE_COMPUTE_BIT,
                                         absl::Substitute(kCompute, value));
    capture.add(FozTag::kComputePipeline, "computePipelines",
                {{"flags", 0}, {"layout", layout}, {"stage", stage}});
  }
  return capture.bytes();
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

v1::DriverProfile intel_gpu(uint16_t pci_id, uint16_t subslices, uint64_t address_space) {
  v1::DriverProfile profile;
  v1::KernelDevice& kernel = *profile.mutable_kernel();
  kernel.set_driver("i915");
  kernel.set_major_version(1);
  const auto answer = [&](const std::string& question, uint64_t number,
                          const std::string& data = {}) {
    auto& added = *kernel.add_answers();
    added.set_question(question);
    added.set_number(number);
    added.set_data(data);
  };
  const std::map<int, uint64_t> numbers = {{I915_PARAM_CHIPSET_ID, pci_id},
                                           {I915_PARAM_CS_TIMESTAMP_FREQUENCY, 19'200'000},
                                           {I915_PARAM_CMD_PARSER_VERSION, 10},
                                           {I915_PARAM_MMAP_GTT_VERSION, 4}};
  // The others say that a feature is there.
  for (int id = I915_PARAM_CHIPSET_ID; id <= I915_PARAM_HAS_USERPTR_PROBE; ++id)
    answer(mesa::parameter_name(id), numbers.contains(id) ? numbers.at(id) : 1);
  for (const int id : {DRM_CAP_SYNCOBJ, DRM_CAP_SYNCOBJ_TIMELINE})
    answer(mesa::capability_name(id), 1);
  answer(mesa::kAperture, address_space);
  answer(mesa::kAddressSpace, address_space);

  // One slice, with a byte of mask for it, one for its subslices, and two for each of those' units.
  const drm_i915_query_topology_info topology{0, 1, subslices, 16, 1, 1, 2, 2};
  answer(mesa::query_name(DRM_I915_QUERY_TOPOLOGY_INFO), 0,
         bytes_of(topology) + '\1' + static_cast<char>((1 << subslices) - 1) +
             std::string(2 * subslices, '\xff'));
  answer(mesa::query_name(DRM_I915_QUERY_ENGINE_INFO), 0,
         bytes_of(drm_i915_query_engine_info{.num_engines = 1}) + bytes_of(drm_i915_engine_info{}));
  answer(mesa::query_name(DRM_I915_QUERY_MEMORY_REGIONS), 0,
         bytes_of(drm_i915_query_memory_regions{.num_regions = 1}) +
             bytes_of(drm_i915_memory_region_info{.probed_size = 7'654'321'000}));
  return profile;
}

}  // namespace

std::vector<internal::ReplayRequest> sample_pipelines(const std::string& program) {
  const TempDir folder;
  const std::filesystem::path file = folder.write("sample.foz", sample_capture());
  std::vector<internal::ReplayRequest> requests = requests_in({&file, 1});
  if (requests.size() != 4) throw std::runtime_error("a sample pipeline cannot be read");
  for (internal::ReplayRequest& request : requests) {
    json description = json::parse(request.pipeline());
    if (!program.empty()) description["program"]["executable"] = program;
    request.set_pipeline(description.dump());
  }
  return requests;
}

v1::DriverProfile tiger_lake() { return intel_gpu(0x9a49, 6, uint64_t{1} << 48); }
v1::DriverProfile haswell() { return intel_gpu(0x0412, 2, uint64_t{1} << 31); }

}  // namespace kiln::test
