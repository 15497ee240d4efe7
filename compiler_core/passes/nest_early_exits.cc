// Early returns and switch cases arrive as an if that leaves the scope around it. With the rest of
// that scope moved into the if's other arm, each arm has one way out, the scope often dissolves,
// and flatten_ifs can follow.

#include <optional>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// A long chain of exits is better left flat.
constexpr uint32_t kMaxAddedDepth = 16;

// The break by which an early exit's other arm goes on. kNoValue if the statement is no such if.
Value find_way_on(const Function& function, const ScopeTree& tree, Value statement) {
  if (function.op(statement) != Op::kIf || tree.exits(statement).size() != 1) return kNoValue;
  const Value parent = tree.parent(statement);
  const Value way_on = tree.exits(statement).front();
  if (tree.parent(way_on) != statement || function.op(parent) == Op::kLoop) return kNoValue;

  const ValueRange first = function.body(statement);
  const Value other =
      function.last_of(first.contains(way_on) ? function.else_body(statement) : first);
  const bool leaves_parent = function.op(other) == Op::kBreak && function.target(other) == parent;
  return leaves_parent ? way_on : kNoValue;
}

class Nester : public Rewriter {
 public:
  Nester(Builder& builder, const Function& function, const ScopeTree& tree)
      : Rewriter(builder, function), tree_(tree) {}

 private:
  void visit_arm(Value scope, ValueRange arm) override {
    for (const Value statement : source.statements(arm)) {
      const Value way_on = find_way_on(source, tree_, statement);
      if (way_on == kNoValue || added_depth_ == kMaxAddedDepth) continue;
      Rewriter::visit_arm(scope, {arm.first(), statement});
      if (b.reachable()) nest(statement, way_on, {source.next(statement), arm.limit()});
      return;
    }
    Rewriter::visit_arm(scope, arm);
  }

  void nest(Value branch, Value way_on, ValueRange rest) {
    const Value parent = tree_.parent(branch);
    const Value outer = map(parent);
    const auto build_arm = [&](ValueRange arm) {
      if (!arm.contains(way_on)) return Rewriter::visit_arm(branch, arm);
      Rewriter::visit_arm(branch, {arm.first(), way_on});
      if (!b.reachable()) return;
      bind(source.results(branch), map_operands(way_on));
      visit_arm(parent, rest);
    };

    ++added_depth_;
    bind(parent, b.begin_if(map(source.operand(branch, 0))));
    build_arm(source.body(branch));
    b.begin_else();
    build_arm(source.else_body(branch));
    b.break_to(outer, b.end());
    bind(parent, outer);
    --added_depth_;
  }

  const ScopeTree& tree_;
  uint32_t added_depth_ = 0;
};

}  // namespace

bool nest_early_exits(Shader& shader) {
  const Function& function = shader.entry();
  if (!function.contains(Op::kIf)) return false;
  const ScopeTree tree(function);
  for (const Value value : function.all()) {
    if (find_way_on(function, tree, value) == kNoValue) continue;
    rewrite<Nester>(shader.entry(), tree);
    return true;
  }
  return false;
}

}  // namespace kiln::passes
