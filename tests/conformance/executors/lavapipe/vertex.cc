// Draws a point for each item. A geometry shader saves each point's outputs in a buffer.

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include <cstring>

#include "tests/conformance/executors/lavapipe/stages.h"
#include "tests/support/glsl.h"

namespace kiln::conformance::lavapipe {
namespace {

using exec::Builtin;
using Words = std::array<uint32_t, 4>;

std::vector<exec::IoRow> saved_rows(const exec::Interface& interface) {
  std::vector<exec::IoRow> rows = interface.outputs;
  std::erase_if(rows, [](const exec::IoRow& row) {
    return row.slot.builtin != Builtin::kNone && row.slot.builtin != Builtin::kPosition;
  });
  return rows;
}

// The buffer has four words for each row of each item.
std::string saving_shader(const std::vector<exec::IoRow>& rows, uint32_t binding) {
  std::string inputs;
  std::string body;
  for (size_t i = 0; i < rows.size(); ++i) {
    const exec::IoRow& row = rows[i];
    std::string value = "gl_in[0].gl_Position";
    if (row.slot.builtin == Builtin::kNone) {
      absl::StrAppend(&inputs, glsl_qualifiers(row), " in ", glsl_type(row), " row", i, "[];\n");
      value = absl::StrCat("row", i, "[0]");
    }
    absl::SubstituteAndAppend(&body, "saved[gl_PrimitiveIDIn * $0 + $1].$2 = $3($4);\n",
                              rows.size(), i, std::string("xyzw").substr(row.first_word, row.words),
                              row.scalar == exec::Scalar::kF32 ? "floatBitsToUint" : "", value);
  }
  return absl::Substitute(R"(#version 450
    layout(points) in;
    layout(points, max_vertices = 1) out;
    layout(set = 0, binding = $0) buffer Saved { uvec4 saved[]; };
    $1
    void main() { $2 })",
                          binding, inputs, body);
}

void add_attributes(const StageRun& run, PipelineParts& parts) {
  std::map<uint32_t, exec::Scalar> scalars;
  for (const exec::IoRow& row : run.interface.inputs) {
    if (row.slot.builtin == Builtin::kNone) scalars[row.slot.index] = row.scalar;
  }
  for (const auto& [location, scalar] : scalars) {
    const auto binding = static_cast<uint32_t>(parts.attributes.size());
    const bool is_float = scalar == exec::Scalar::kF32;
    parts.attributes.push_back(
        {location, binding,
         is_float ? VK_FORMAT_R32G32B32A32_SFLOAT : VK_FORMAT_R32G32B32A32_UINT});
    const auto& values = run.job.inputs.at({{Builtin::kNone, static_cast<uint16_t>(location)}});
    const Buffer buffer = run.device.make_buffer(std::as_bytes(std::span(values)));
    const VkDeviceSize offset = 0;
    vkCmdBindVertexBuffers(run.device.commands(), binding, 1, &buffer.handle, &offset);
  }
}

uint32_t instance_of(const exec::Job& job) {
  for (const Builtin builtin : {Builtin::kInstanceIndex, Builtin::kBaseInstance}) {
    if (job.inputs.contains({{builtin}})) return job.inputs.at({{builtin}})[0][0];
  }
  return 0;
}

}  // namespace

Outcome run_vertex(const StageRun& run) {
  const std::vector<exec::IoRow> rows = saved_rows(run.interface);
  std::vector<Words> saved(std::max<size_t>(rows.size(), 1) * run.job.items);
  const Buffer buffer = run.device.make_buffer(std::as_bytes(std::span(saved)));
  const std::string saver = test::compile_glsl(
      Stage::kGeometry, saving_shader(rows, run.bindings.add_storage_buffer(buffer)));

  PipelineParts parts{{run.stage, run.device.make_stage(VK_SHADER_STAGE_GEOMETRY_BIT, saver)},
                      VK_PRIMITIVE_TOPOLOGY_POINT_LIST};
  add_attributes(run, parts);
  begin_rendering(run, parts);
  vkCmdDraw(run.device.commands(), run.job.items, 1, 0, instance_of(run.job));
  vkCmdEndRendering(run.device.commands());

  Outcome outcome{run.bindings.finish()};
  std::memcpy(saved.data(), buffer.bytes.data(), buffer.bytes.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    std::vector<Words>& values = outcome.outputs[{rows[i].slot}];
    values.resize(run.job.items);
    for (uint32_t item = 0; item < run.job.items; ++item) {
      const uint32_t first = rows[i].first_word;
      std::copy_n(&saved[item * rows.size() + i][first], rows[i].words, &values[item][first]);
    }
  }
  return outcome;
}

}  // namespace kiln::conformance::lavapipe
