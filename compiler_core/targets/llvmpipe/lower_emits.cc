// After shadow_outputs, outputs are stored only just before a vertex is emitted. So each store can
// go straight to the place of the next vertex.

#include "compiler_core/ir/refs.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {

using namespace ir;

bool lower_emits(Shader& shader) {
  if (shader.launch.stage != Stage::kGeometry) return false;
  const uint32_t limit = shader.launch.output_vertices;
  const VariableId strips = shader.add(Variable{.mode = Mode::kOutput,
                                                .shape = shader.shapes.value(kI32.widened(2)),
                                                .slot = {Builtin::kStrip}});
  for (Variable& variable : shader.variables) {
    if (variable.mode != Mode::kOutput) continue;
    // Vertices past the limit go to the spare place.
    variable.shape = shader.shapes.array(variable.shape, limit + 1);
    variable.per_vertex = true;
  }
  const VariableId total = shader.add(Variable{.mode = Mode::kOutput,
                                               .shape = shader.shapes.value(kI32),
                                               .slot = {Builtin::kEmittedVertices}});
  const VariableId emitted = shader.add_local(kI32);
  const VariableId ended = shader.add_local(kI32);

  const auto lower = [&](Builder& b, const Operation& operation) -> passes::Lowered {
    const auto get = [&](VariableId counter) { return b.load_var(kI32, b.var(counter)); };
    switch (operation.op) {
      case Op::kStoreVar: {
        const RefPath path = *path_of(b.function(), operation[0]);
        if (shader[path.variable].mode != Mode::kOutput) return std::nullopt;
        Value ref = b.part(b.var(path.variable), get(emitted));
        for (const Value index : path.indices) ref = b.part(ref, index);
        b.store_var(ref, operation[1]);
        return kNoValue;
      }
      case Op::kEmitVertex:
        b.store_var(b.part(b.var(strips), get(emitted)),
                    b.vector({b.i32(operation.as<Stream>().stream), get(ended)}));
        b.store_var(b.var(emitted), b.umin(b.iadd(get(emitted), b.i32(1)), b.i32(limit)));
        b.store_var(b.var(total), get(emitted));
        return kNoValue;
      case Op::kEndPrimitive:
        b.store_var(b.var(ended), b.iadd(get(ended), b.i32(1)));
        return kNoValue;
      default: return std::nullopt;
    }
  };
  // The old references have the wrong shapes now, and only dead code removal takes them away.
  lower_operations(shader, {lower});
  passes::remove_dead_code(shader);
  return true;
}

}  // namespace kiln::llvmpipe
