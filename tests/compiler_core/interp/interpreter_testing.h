// Interprets the GLSL that a test holds.

#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "compiler_core/interp/interpreter.h"
#include "compiler_core/spirv/translate/translate.h"
#include "tests/support/glsl.h"

namespace kiln::interp {

// The source may use `data`, the words of buffer 0.0, and `floats`, the same words as floats.
inline ir::Shader shader_of(Stage stage, const std::string& source) {
  const std::string preamble = R"(#version 460
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    #extension GL_KHR_shader_subgroup_clustered : require
    #extension GL_KHR_shader_subgroup_shuffle : require
    #extension GL_EXT_demote_to_helper_invocation : require
    layout(binding = 0) buffer Words { uint data[]; };
    layout(binding = 0) buffer Floats { float floats[]; };
  )";
  const spirv::Module module =
      spirv::normalise(test::compile_glsl(stage, preamble + source)).value();
  return spirv::translate(module, module.entry_points[0], {}, ir::Simplification::kConstants);
}

inline exec::BoundResources buffer_of(std::vector<uint32_t>& data) {
  return {.elements = {{.buffer = std::as_writable_bytes(std::span(data))}}};
}

// Runs one workgroup, and returns the buffer.
inline std::vector<uint32_t> compute(const ir::Shader& shader, std::vector<uint32_t> data,
                                     const Options& options = {}) {
  interpret(shader, {.resources = {buffer_of(data)}}, options);
  return data;
}

}  // namespace kiln::interp
