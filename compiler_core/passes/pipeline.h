// Runs passes by name, so that each can be checked and looked at.

#pragma once

#include <functional>
#include <string_view>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/shader.h"

namespace kiln::passes {

// Returns whether it changed the shader.
using Pass = std::function<bool(ir::Shader&)>;

// Runs a pass, then verifies the result, and that a pass which reports no progress made none.
bool run_checked(std::string_view name, const Pass& pass, ir::Shader& shader);

// Is shown the shader after every pass.
using Observer = std::function<void(std::string_view pass, const ir::Shader& shader)>;

class Pipeline {
 public:
  explicit Pipeline(ir::Shader& shader, Observer observer = {})
      : shader_(shader), observer_(std::move(observer)) {}

  const ir::Shader& shader() const { return shader_; }

  // Debug builds check each pass.
  bool run(std::string_view name, const Pass& pass);

  bool lower(std::string_view name, std::initializer_list<ir::Lowering> lowerings) {
    return run(name, [&](ir::Shader& shader) { return ir::lower_operations(shader, lowerings); });
  }

 private:
  ir::Shader& shader_;
  Observer observer_;
};

#define KILN_PASS(pipeline, pass, ...) \
  (pipeline).run(#pass, [&](::kiln::ir::Shader& s) { return pass(s __VA_OPT__(, ) __VA_ARGS__); })

}  // namespace kiln::passes
