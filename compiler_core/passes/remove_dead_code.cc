// Marks what effects depend on, and copies only that. Scopes, params and results are marked like
// any other value, so dead control flow and dead cycles go too.

#include <vector>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

class Liveness {
 public:
  Liveness(const Function& function, auto&& is_dropped)
      : function_(function), tree_(function), live_(function) {
    mark(kFunctionScope);
    for (const Value value : function.all()) {
      if (function.has_effect(value) && !is_dropped(value)) mark(value);
    }
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      mark_needs(value);
    }
  }

  bool is_live(Value value) const { return live_[value]; }

  // Whether a loop passes a param on unchanged, so that it always has its first value.
  bool is_invariant(Value param) const {
    const Value loop = function_.target(param);
    const size_t position = index_of(param) - index_of(loop) - 1;
    return std::ranges::all_of(tree_.exits(loop), [&](Value exit) {
      if (function_.op(exit) != Op::kContinue) return true;
      const Value passed = function_.operand(exit, position);
      return passed == param || passed == function_.operand(loop, position);
    });
  }

  bool finds_waste() const {
    for (const Value value : function_.all()) {
      const Op op = function_.op(value);
      if (op == Op::kElse || op == Op::kEnd || is_always_kept(value)) continue;
      if (!live_[value] || (op == Op::kParam && is_invariant(value))) return true;
    }
    return false;
  }

 private:
  // A library's function has params and results, which are for its callers.
  bool is_always_kept(Value value) const {
    const Op op = function_.op(value);
    if (op == Op::kParam || op == Op::kResult) return function_.target(value) == kFunctionScope;
    return function_.is_unscoped(value);
  }

  void mark(Value value) {
    if (value != kNoValue && !std::exchange(live_[value], true)) pending_.push_back(value);
  }

  void mark_passed(Value scope, Op exit_op, size_t position) {
    for (const Value exit : tree_.exits(scope)) {
      if (function_.op(exit) == exit_op) mark(function_.operand(exit, position));
    }
  }

  void mark_scope(Value scope) {
    for (const Value exit : tree_.exits(scope)) mark(exit);
    mark(function_.last_of(function_.body(scope)));
    if (function_.op(scope) != Op::kIf) return;
    mark(function_.last_of(function_.else_body(scope)));
    mark(function_.operand(scope, 0));
  }

  void mark_needs(Value value) {
    if (is_always_kept(value)) return;
    mark(tree_.parent(value));
    const Op op = function_.op(value);
    if (has(op, kOpens)) return mark_scope(value);
    if (op == Op::kParam || op == Op::kResult) {
      const Value scope = function_.target(value);
      const Value before = op == Op::kParam ? scope : function_.end_of(scope);
      const size_t position = index_of(value) - index_of(before) - 1;
      mark(scope);
      mark_passed(scope, op == Op::kParam ? Op::kContinue : Op::kBreak, position);
      if (op == Op::kParam) mark(function_.operand(scope, position));
    } else if (!is_exit(op) || is_return(function_, value)) {
      for (const Value operand : function_.operands(value)) mark(operand);
    }
  }

  const Function& function_;
  const ScopeTree tree_;
  ValueMap<bool> live_;
  std::vector<Value> pending_;
};

class Sweeper : public Rewriter {
 public:
  Sweeper(Builder& builder, const Function& function, const Liveness& liveness)
      : Rewriter(builder, function), liveness_(liveness), is_kept_(function) {}

 private:
  void visit(Value statement) override {
    if (!liveness_.is_live(statement)) return;
    if (has(source.op(statement), kOpens)) choose_kept(statement);
    copy(statement);
  }

  void choose_kept(Value scope) {
    for (const Value result : source.results(scope)) is_kept_[result] = liveness_.is_live(result);
    const ValueRange params = source.params(scope);
    for (size_t i = 0; i < params.size(); ++i) {
      if (!liveness_.is_live(params[i])) continue;
      is_kept_[params[i]] = !liveness_.is_invariant(params[i]);
      bind(params[i], map(source.operand(scope, i)));
    }
  }

  Values passed_by(Value branch) override {
    if (is_return(source, branch)) return map_operands(branch);
    Values values;
    const ValueRange receivers = receivers_of(source, branch);
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (is_kept_[receivers[i]]) values.push_back(map(source.operand(branch, i)));
    }
    return values;
  }

  void bind_kept(ValueRange receivers, Operands values) {
    for (size_t next = 0; const Value receiver : receivers) {
      if (is_kept_[receiver]) bind(receiver, values[next++]);
    }
  }
  void receive_params(Value loop, Operands values) override {
    bind_kept(source.params(loop), values);
  }
  void receive_results(Value scope, Operands values) override {
    bind_kept(source.results(scope), values);
  }

  const Liveness& liveness_;
  // Of params and results.
  ValueMap<bool> is_kept_;
};

}  // namespace

bool remove_dead_code(Shader& shader) {
  const Liveness liveness(shader.entry(), [](Value) { return false; });
  if (!liveness.finds_waste()) return false;
  rewrite<Sweeper>(shader.entry(), liveness);
  return true;
}

Function without_effects(const Function& function, absl::FunctionRef<bool(Value)> is_dropped) {
  const Liveness liveness(function, is_dropped);
  Builder builder = builder_like(function);
  Sweeper(builder, function, liveness).run();
  return builder.finish();
}

}  // namespace kiln::passes
