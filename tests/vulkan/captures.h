// Writes captures as Fossilize does, and splits them.

#pragma once

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

#include "tests/support/files.h"
#include "vulkan/foz.h"
#include "vulkan/registry/codec.h"
#include "vulkan/registry/object_kinds.h"
#include "vulkan/split.h"

namespace kiln::vulkan {

inline std::string name(uint64_t number) { return spell(Handle{number}); }

struct Capture {
  void add_entry(FozTag tag, uint64_t number, Json entry) {
    entry["version"] = 6;
    bytes += capture_entry({tag, name(number)}, entry.dump(1));
  }

  void add(const char* group, uint64_t number, const Json& object) {
    add_entry(find_kind(group)->tag, number, {{group, {{name(number), object}}}});
  }

  void add_module(uint64_t number, const std::string& code) {
    add("shaderModules", number,
        {{"flags", 0}, {"codeSize", code.size()}, {"code", absl::Base64Escape(code)}});
  }

  // Modules 1 and 2, a layout 3 with its set layout 4, and a render pass 5, each after `base`.
  void add_basics(const std::string& vertex, const std::string& fragment, uint64_t base = 0) {
    add_module(base + 1, vertex);
    add_module(base + 2, fragment);
    add("pipelineLayouts", base + 3, {{"flags", 0}, {"setLayouts", {name(base + 4)}}});
    add("setLayouts", base + 4, Json::parse(R"({"flags": 0, "bindings": [
        {"binding": 0, "descriptorType": 1, "descriptorCount": 1, "stageFlags": 2147483647}]})"));
    add("renderPasses", base + 5, Json::parse(R"({"flags": 0,
        "attachments": [{"format": 37, "samples": 1, "finalLayout": 1}],
        "subpasses": [{"colorAttachments": [{"attachment": 0, "layout": 1}]}]})"));
  }

  std::string bytes{kFozHeader};
};

// It uses the basics.
inline Json graphics_pipeline(uint64_t base = 0) {
  Json pipeline = Json::parse(R"({"flags": 0, "subpass": 0, "basePipelineIndex": 0,
      "stages": [{"stage": 1, "name": "main"}, {"stage": 16, "name": "main"}],
      "vertexInputState": {"attributes": [], "bindings": []},
      "inputAssemblyState": {"topology": 3},
      "viewportState": {"viewportCount": 1, "scissorCount": 1,
                        "scissors": [{"x": -1, "y": 2, "width": 3, "height": 4}]},
      "rasterizationState": {"lineWidth": 1.0},
      "multisampleState": {"rasterizationSamples": 1},
      "colorBlendState": {"attachments": [{"colorWriteMask": 15}]},
      "dynamicState": {"dynamicState": [0]}})");
  pipeline["stages"][0]["module"] = name(base + 1);
  pipeline["stages"][1]["module"] = name(base + 2);
  pipeline["layout"] = name(base + 3);
  pipeline["renderPass"] = name(base + 5);
  return pipeline;
}

// With the member at a JSON pointer set to a value.
inline Json with(Json object, const char* pointer, const char* value) {
  object[Json::json_pointer(pointer)] = Json::parse(value);
  return object;
}

inline std::vector<CapturedPipeline> split_files(const std::vector<std::filesystem::path>& parts) {
  std::vector<CapturedPipeline> pipelines;
  Splitter::open(parts).value().for_each(
      [&](CapturedPipeline pipeline) { pipelines.push_back(std::move(pipeline)); });
  return pipelines;
}

inline std::vector<CapturedPipeline> split(const Capture& capture) {
  const test::TempDir folder;
  return split_files({folder.write("game.foz", capture.bytes)});
}

// The create info of the last object.
inline Json root_of(const CapturedPipeline& captured) {
  return Json::parse(captured.pipeline.value().description).at("objects").back().at("info");
}

}  // namespace kiln::vulkan
