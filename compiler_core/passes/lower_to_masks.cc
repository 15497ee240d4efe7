// SIMD hardware with no branch unit runs a subgroup under a mask of its active lanes.
//
// Uniform scopes stay as they are. In a divergent one, an exit records which lanes took it and
// with what values, then jumps to the next place where other lanes may be waiting. The masks and
// recorded values are local variables, so this is also the step that leaves SSA.
//
// What is not speculatable runs only while some lane is active.

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "compiler_core/ir/divergence.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/cost.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// An arm that costs less is run without asking whether any lane wants it.
constexpr uint32_t kMaxUnguardedCost = 24;

class Masker : public Rewriter {
 public:
  Masker(Builder& builder, const Function& function, Shader& shader)
      : Rewriter(builder, function),
        shader_(shader),
        tree_(function),
        divergence_(function, tree_) {
    b.set_masked();
    active_ = declare(b.boolean(true));
  }

 private:
  struct Register {
    VariableId variable{};
    Type type;
  };
  // Where the lanes and values of one kind of exit collect.
  struct Gathering {
    Register lanes;
    std::vector<Register> values;
  };
  struct DivergentScope {
    Gathering breaks;
    Gathering continues;
  };

  Register declare(Value first) {
    const Register declared{shader_.add_local(b.type(first)), b.type(first)};
    set(declared, first);
    return declared;
  }
  Value get(Register from) { return b.load_var(from.type, b.var(from.variable)); }
  void set(Register to, Value value) { b.store_var(b.var(to.variable), value); }
  Value any(Value lanes) { return b.emit(Op::kAnyLane, kBool, {lanes, b.boolean(true)}); }

  void visit_arm(Value scope, ValueRange arm) override {
    if (scope == kFunctionScope && divergence_.is_divergent(scope)) return lower_scope(scope);
    Rewriter::visit_arm(scope, arm);
  }

  void visit(Value statement) override {
    const Instr& instr = source[statement];
    if (has(instr.op, kOpens) && divergence_.is_divergent(statement)) return lower_scope(statement);
    if (is_exit(instr.op) && divergence_.is_divergent(source.target(statement)))
      return lower_exit(statement);
    if (!takes_mask(instr.op)) return copy(statement);
    Values operands = map_operands(statement);
    operands.push_back(source.is_speculatable(statement) ? b.boolean(true) : get(active_));
    bind(statement, b.emit(instr.op, instr.type, operands, instr.attributes));
  }

  void lower_exit(Value exit) {
    const Value scope = source.target(exit);
    const bool is_break = source.op(exit) == Op::kBreak;
    if (!is_break && repeats_directly(scope))
      return b.continue_loop(map(scope), map_operands(exit));

    const Gathering& gathering = is_break ? scopes_[scope].breaks : scopes_[scope].continues;
    const Value lanes = get(active_);
    set(gathering.lanes, b.ior(get(gathering.lanes), lanes));
    for (size_t i = 0; const Register recorded : gathering.values) {
      const Value value = map(source.operand(exit, i++));
      set(recorded, divergence_.is_sole_way(exit) ? value : b.select(lanes, value, get(recorded)));
    }
    b.break_to(resume_.back());
  }

  Gathering gather(ValueRange receivers) {
    Gathering gathering{declare(b.boolean(false))};
    for (const Value receiver : receivers)
      gathering.values.push_back(declare(b.undef(source.type(receiver))));
    return gathering;
  }
  Values values_of(const Gathering& gathering) {
    Values values;
    for (const Register recorded : gathering.values) values.push_back(get(recorded));
    return values;
  }

  void lower_scope(Value scope) {
    const Value entering = get(active_);
    const Gathering breaks = gather(source.results(scope));
    scopes_[scope].breaks = breaks;
    switch (source.op(scope)) {
      case Op::kIf: {
        const Value condition = map(source.operand(scope, 0));
        lower_arm(scope, source.body(scope), b.iand(entering, condition));
        lower_arm(scope, source.else_body(scope), b.iand(entering, b.inot(condition)));
        break;
      }
      case Op::kLoop: lower_loop(scope); break;
      default: run_until_resumed(scope, source.body(scope), b.begin_block());
    }
    if (scope == kFunctionScope) return;

    const Value no_lanes_left = resume_.empty() ? kFunctionScope : resume_.back();
    if (tree_.count_exits(scope, Op::kBreak) == 0) return b.break_to(no_lanes_left);
    bind(source.results(scope), values_of(breaks));
    if (!tree_.is_escaped(scope)) return set(active_, entering);
    set(active_, get(breaks.lanes));
    b.when(b.inot(any(get(active_))), [&] { b.break_to(no_lanes_left); });
  }

  // `opened` is the builder's innermost scope, and lanes that have left wait at its end.
  void run_until_resumed(Value scope, ValueRange arm, Value opened) {
    resume_.push_back(opened);
    Rewriter::visit_arm(scope, arm);
    resume_.pop_back();
    b.end();
  }

  void lower_arm(Value scope, ValueRange arm, Value lanes) {
    set(active_, lanes);
    run_until_resumed(scope, arm, needs_guard(arm) ? b.begin_if(any(lanes)) : b.begin_block());
  }

  bool needs_guard(ValueRange arm) const {
    uint32_t cost = 0;
    for (const Value value : arm) {
      const Op op = source.op(value);
      cost += cost_of(source, value);
      const bool is_harmless =
          has(op, kStructural) ? op != Op::kLoop : source.is_speculatable(value);
      if (!is_harmless || cost > kMaxUnguardedCost) return true;
    }
    return false;
  }

  // With one continue, at the very end, the lanes that repeat are just those that are active.
  bool repeats_directly(Value loop) const {
    const Value last = source.last_of(source.body(loop));
    return source.op(last) == Op::kContinue && source.target(last) == loop &&
           tree_.count_exits(loop, Op::kContinue) == 1;
  }

  void lower_loop(Value loop) {
    const Builder::Loop built = b.begin_loop(map_operands(loop));
    bind(loop, built.scope);
    receive_params(loop, built.params);
    if (repeats_directly(loop)) return run_until_resumed(loop, source.body(loop), built.scope);

    const Gathering continues = gather(source.params(loop));
    scopes_[loop].continues = continues;
    run_until_resumed(loop, source.body(loop), b.begin_block());
    set(active_, get(continues.lanes));
    b.when(b.inot(any(get(active_))), [&] { b.break_to(built.scope); });
    b.continue_loop(built.scope, values_of(continues));
    b.end();
  }

  Shader& shader_;
  const ScopeTree tree_;
  const Divergence divergence_;
  Register active_;
  absl::flat_hash_map<Value, DivergentScope> scopes_;
  // For each divergent scope that is open, the scope to break to when no lane is active.
  std::vector<Value> resume_;
};

}  // namespace

bool lower_to_masks(Shader& shader) {
  if (shader.entry().is_masked()) return false;
  rewrite<Masker>(shader.entry(), shader);
  return true;
}

}  // namespace kiln::passes
