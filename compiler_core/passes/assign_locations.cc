// Variables with computed indices go last, so that a back end can keep the others in registers.

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/refs.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {
namespace {

using namespace ir;

VariableMap<bool> find_indirect(const Shader& shader) {
  const Function& function = shader.entry();
  VariableMap<bool> is_indirect(shader.variables);
  for (const Value value : function.all()) {
    if (function.op(value) != Op::kPart || function.is_constant(function.operand(value, 1)))
      continue;
    const VariableId id = variable_of(function, value);
    const bool picks_vertex =
        shader[id].per_vertex && function.op(function.operand(value, 0)) == Op::kVar;
    is_indirect[id] |= !picks_vertex;
  }
  return is_indirect;
}

}  // namespace

bool assign_locations(Shader& shader, IoOptions options) {
  IoLayout& layout = options.mode == Mode::kInput    ? shader.lowered.inputs
                     : options.mode == Mode::kOutput ? shader.lowered.outputs
                                                     : shader.lowered.uniforms;
  if (layout != IoLayout::kUnassigned) return false;
  layout = options.layout;

  std::vector<VariableId> order;
  for (size_t i = 0; i < shader.variables.size(); ++i) {
    if (shader.variables[i].mode == options.mode) order.push_back(static_cast<VariableId>(i));
  }
  // A caller lays out its uniforms once, whatever the code does with them.
  const auto is_indirect = find_indirect(shader);
  std::ranges::sort(order, {}, [&](VariableId id) {
    return std::tuple(options.mode != Mode::kUniform && is_indirect[id], shader[id].slot,
                      shader[id].first_word, id);
  });

  std::array<uint32_t, 2> next = {};
  for (const VariableId id : order) {
    Variable& variable = shader.variables[index_of(id)];
    uint32_t& location = next[variable.per_vertex ? 1 : 0];
    variable.driver_location = location;
    location += io_size(shader, variable, layout);
    if (location * words_per_unit(layout) > 4 * kMaxLocations) {
      refuse_over_limit(absl::StrCat("the ", std::string(name_of(options.mode)), "s take over ",
                                     kMaxLocations, " slots"));
    }
  }
  return true;
}

}  // namespace kiln::passes
