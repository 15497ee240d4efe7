// For GPUs that can only demote, and whose invocations must all reach the code that writes outputs.
// A terminated invocation goes on as a helper where that can do no harm, and otherwise skips to
// that code.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Whether a helper, with values that the program never meant it to have, might hang, fault or be
// seen by other lanes.
bool is_risky(const Function& function, Value value) {
  const Instr& instr = function[value];
  if (instr.op == Op::kEnd) return function.op(function.target(value)) == Op::kLoop;
  const auto is_chosen_descriptor = [&](Value operand) {
    return function.op(operand) == Op::kResource && !fixed_descriptor(function, operand);
  };
  if (std::ranges::any_of(function.operands(value), is_chosen_descriptor)) return true;
  if (instr.op == Op::kLoad) {
    // The hardware checks only the accesses that go through a descriptor.
    const Space space = instr.as<MemoryAccess>().space;
    return space != Space::kStorage && space != Space::kUniform && !function.is_speculatable(value);
  }
  return has(instr.op, kConvergent) && instr.op != Op::kDerive && instr.op != Op::kInterpolateVar;
}

class DiscardLowering : public Rewriter {
 public:
  DiscardLowering(Builder& builder, const Function& function, Shader& shader, bool& returns_early)
      : Rewriter(builder, function),
        tree_(function),
        is_fragment_(shader.launch.stage == Stage::kFragment),
        returns_early_(returns_early) {
    for (const Value value : function.all()) {
      if (is_risky(function, value)) last_risk_ = value;
    }
    if (!function.contains(Op::kIsHelper)) return;
    is_helper_ = b.var(shader.add_local(kBool));
    b.store_var(is_helper_,
                is_fragment_ ? b.system_value(Builtin::kHelperInvocation) : b.boolean(false));
  }

 private:
  void visit(Value statement) override {
    switch (source.op(statement)) {
      case Op::kIsHelper: return bind(statement, b.load_var(kBool, is_helper_));
      case Op::kDemote: return demote();
      case Op::kTerminate: demote(); return leave(statement);
      default: return copy(statement);
    }
  }

  void demote() {
    if (!is_fragment_) return;
    b.emit(Op::kDemote, kVoid);
    if (is_helper_ != kNoValue) b.store_var(is_helper_, b.boolean(true));
  }

  void leave(Value terminate) {
    const Value scope = tree_.parent(terminate);
    if (!is_fragment_ || terminate < last_risk_ || tree_.count_exits(scope, Op::kBreak) == 0) {
      returns_early_ = true;
      return b.break_to(kFunctionScope);
    }
    Values results;
    for (const Value result : source.results(scope))
      results.push_back(b.undef(source.type(result)));
    b.break_to(map(scope), results);
  }

  const ScopeTree tree_;
  const bool is_fragment_;
  bool& returns_early_;
  Value last_risk_ = kFunctionScope;
  Value is_helper_ = kNoValue;
};

}  // namespace

bool demote_terminations(Shader& shader) {
  if (!shader.entry().contains(Op::kTerminate) && !shader.entry().contains(Op::kIsHelper))
    return false;
  bool returns_early = false;
  rewrite<DiscardLowering>(shader.entry(), shader, returns_early);
  // That puts the stores after every return again.
  if (returns_early && shadow_outputs(shader)) expand_copies(shader);
  return true;
}

}  // namespace kiln::passes
