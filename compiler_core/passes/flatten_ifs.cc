// A branch costs more than a few operations that were not needed, and hides them from the algebraic
// rules and from value numbering.

#include <optional>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/cost.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Holds the cost of each if that is to be flattened.
using Costs = ValueMap<std::optional<uint32_t>>;

std::optional<uint32_t> cost_if_harmless(const Function& function, Value scope,
                                         const Costs& costs) {
  uint32_t total = 0;
  for (const ValueRange arm : {function.body(scope), function.else_body(scope)}) {
    for (const Value statement : function.statements(arm)) {
      const Op op = function.op(statement);
      if (op == Op::kNop || (op == Op::kBreak && function.target(statement) == scope)) continue;
      if (!costs[statement] && !function.is_speculatable(statement)) return std::nullopt;
      total += costs[statement].value_or(cost_of(function, statement));
    }
  }
  return total;
}

class Flattener : public Rewriter {
 public:
  Flattener(Builder& builder, const Function& function, const Costs& costs)
      : Rewriter(builder, function), costs_(costs) {}

 private:
  void visit(Value statement) override {
    if (!costs_[statement]) return copy(statement);
    const Value condition = map(source.operand(statement, 0));
    const Values taken = run_arm(statement, source.body(statement));
    const Values other = run_arm(statement, source.else_body(statement));
    for (size_t i = 0; const Value result : source.results(statement)) {
      bind(result, b.select(condition, taken[i], other[i]));
      ++i;
    }
  }

  Values run_arm(Value scope, ValueRange arm) {
    const Value exit = source.last_of(arm);
    visit_arm(scope, {arm.first(), exit});
    return map_operands(exit);
  }

  const Costs& costs_;
};

}  // namespace

bool flatten_ifs(Shader& shader, FlattenOptions options) {
  const Function& function = shader.entry();
  Costs costs(function);
  bool flattens_any = false;
  // Ends come innermost first.
  for (const Value value : function.all()) {
    if (function.op(value) != Op::kEnd) continue;
    const Value scope = function.target(value);
    if (function.op(scope) != Op::kIf) continue;
    const auto cost = cost_if_harmless(function, scope, costs);
    if (!cost || *cost > options.max_cost) continue;
    costs[scope] = cost;
    flattens_any = true;
  }
  if (flattens_any) rewrite<Flattener>(shader.entry(), costs);
  return flattens_any;
}

}  // namespace kiln::passes
