// A value that one arm of an if uses need not be computed, or hold a register, when the other runs.
// Nothing sinks into a loop.

#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/code_motion.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

struct Uses {
  Value first = kNoValue;
  Value last = kFunctionScope;

  void add(Value place) {
    first = std::min(first, place);
    last = std::max(last, place);
  }
};

// The statement that holds the first use, in the innermost arm of an if that holds them all.
Value find_place(const Function& function, const ScopeTree& tree, Value value, Uses uses) {
  Value place = value;
  for (Value inner = uses.first; tree.parent(inner) > value; inner = tree.parent(inner)) {
    const Op around = function.op(tree.parent(inner));
    if (around == Op::kLoop) place = value;
    if (around == Op::kIf && place == value && tree.arm_of(inner).contains(uses.last))
      place = inner;
  }
  return place;
}

}  // namespace

bool sink_values(Shader& shader) {
  const Function& function = shader.entry();
  if (!function.contains(Op::kIf)) return false;
  const ScopeTree tree(function);
  Moves moves(function);
  ValueMap<Uses> uses(function);

  for (size_t position = function.size(); position-- > 0;) {
    const auto value = static_cast<Value>(position);
    if (function.is_unscoped(value)) continue;
    Value place = value;
    if (function.is_pure(value) && uses[value].first != kNoValue) {
      place = find_place(function, tree, value, uses[value]);
      if (place != value) moves.move_before(value, place);
    }
    // Derivatives read lanes that are not in the arm, so what they read stays where it is.
    const bool reads_neighbours = function.op(value) == Op::kImage
                                      ? function[value].as<ImageAccess>().needs_derivatives()
                                      : has(function.op(value), kConvergent);
    for (const Value operand : function.operands(value)) {
      uses[operand].add(reads_neighbours ? operand : place);
    }
  }
  return moves.apply(shader.entry());
}

}  // namespace kiln::passes
