// The hardware shades positions first, and varyings only for the vertices that survive culling.
// Each program is the whole shader, less the other's outputs and all that only they need.

#include <algorithm>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/io_slots.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace ir;

bool is_varying_store(const Shader& shader, Value value) {
  const Instr& instr = shader.entry()[value];
  return instr.op == Op::kStoreIo &&
         !is_for_tiler(passes::variable_at(shader, instr.as<IoAccess>()).slot.builtin);
}

bool stores_point_size(const Shader& shader) {
  return std::ranges::any_of(shader.variables, [](const Variable& variable) {
    return variable.mode == Mode::kOutput && variable.slot.builtin == Builtin::kPointSize;
  });
}

// An access of memory that other invocations see, and that may change.
bool touches_shared_state(const Function& function, Value value) {
  const Instr& instr = function[value];
  if (instr.op == Op::kImage) return !function.is_pure(value);
  return accesses_memory(instr.op) && instr.as<MemoryAccess>().space != Space::kScratch &&
         !function.is_pure(value);
}

// The position program has made the writes, unless the varyings depend on what they change. Vulkan
// lets a vertex be shaded more than once.
Function varying_program(const Shader& shader) {
  const Function& function = shader.entry();
  const auto is_position_store = [&](Value value) {
    return function.op(value) == Op::kStoreIo && !is_varying_store(shader, value);
  };
  Function pure = passes::without_effects(function, [&](Value value) {
    return is_position_store(value) || touches_shared_state(function, value);
  });
  for (const Value value : pure.all()) {
    if (touches_shared_state(pure, value))
      return passes::without_effects(function, is_position_store);
  }
  return pure;
}

}  // namespace

std::vector<Part> split_programs(const Shader& shader, Family family) {
  const Function& function = shader.entry();
  // Bifrost's position programs have nowhere to put a point size.
  if (shader.launch.stage != Stage::kVertex ||
      (family == Family::kBifrost && stores_point_size(shader))) {
    return {{ProgramKind::kMain, function}};
  }
  bool has_varyings = false;
  for (const Value value : function.all()) has_varyings |= is_varying_store(shader, value);
  if (!has_varyings) return {{ProgramKind::kPosition, function}};

  std::vector<Part> parts;
  parts.push_back({ProgramKind::kPosition, passes::without_effects(function, [&](Value value) {
                     return is_varying_store(shader, value);
                   })});
  parts.push_back({ProgramKind::kVarying, varying_program(shader)});
  return parts;
}

}  // namespace kiln::mali
