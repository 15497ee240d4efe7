// A value leaves each loop that its operands are outside of. It stays in an if, which may seldom
// run.

#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/code_motion.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {

using namespace ir;

bool hoist_invariants(Shader& shader) {
  const Function& function = shader.entry();
  if (!function.contains(Op::kLoop)) return false;
  const ScopeTree tree(function);
  Moves moves(function);
  // A value is defined at or before this instruction, and is inside only loops that open before it.
  ValueMap<Value> places(function, kFunctionScope);

  for (const Value value : function.all()) {
    if (function.is_unscoped(value)) continue;
    places[value] = value;
    if (!function.is_speculatable(value)) continue;
    Value latest_operand = kFunctionScope;
    for (const Value operand : function.operands(value))
      latest_operand = std::max(latest_operand, places[operand]);
    for (Value scope = tree.parent(value);
         scope != kFunctionScope && scope >= latest_operand && function.op(scope) != Op::kIf;
         scope = tree.parent(scope)) {
      if (function.op(scope) == Op::kLoop) places[value] = scope;
    }
    if (places[value] != value) moves.move_before(value, places[value]);
  }
  return moves.apply(shader.entry());
}

}  // namespace kiln::passes
