#include "compiler_core/ir/rewriter.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {
namespace {

using namespace ir;

bool writes_memory(const Function& function, Value value) {
  const Op op = function.op(value);
  return function.has_effect(value) && (op == Op::kStore || op == Op::kAtomic || op == Op::kImage);
}

class DiscardLowering : public Rewriter {
 public:
  DiscardLowering(Builder& builder, const Function& function, Shader& shader)
      : Rewriter(builder, function), is_fragment_(shader.launch.stage == Stage::kFragment) {
    if (!is_fragment_) return;
    is_helper_ = b.var(shader.add_local(kBool));
    b.store_var(is_helper_, b.system_value(Builtin::kHelperInvocation));
    if (function.contains(Op::kDemote) || function.contains(Op::kTerminate)) {
      discarded_ = b.var(shader.add(Variable{.mode = Mode::kOutput,
                                             .shape = shader.shapes.value(kI32),
                                             .slot = {Builtin::kDiscarded}}));
    }
  }

 private:
  void visit(Value statement) override {
    switch (source.op(statement)) {
      case Op::kIsHelper: return bind(statement, is_helper());
      case Op::kDemote: return demote();
      case Op::kTerminate: demote(); return b.break_to(kFunctionScope);
      default:
        return is_fragment_ && writes_memory(source, statement) ? guard(statement)
                                                                : copy(statement);
    }
  }

  Value is_helper() { return is_fragment_ ? b.load_var(kBool, is_helper_) : b.boolean(false); }

  void demote() {
    if (!is_fragment_) return;
    b.store_var(is_helper_, b.boolean(true));
    b.store_var(discarded_, b.i32(1));
  }

  void guard(Value write) {
    const Type type = source.type(write);
    const Value scope = b.begin_if(is_helper());
    if (type != kVoid) b.break_to(scope, {b.zero(type)});
    b.begin_else();
    copy(write);
    if (type != kVoid) b.break_to(scope, {map(write)});
    for (const Value result : b.end()) bind(write, result);
  }

  const bool is_fragment_;
  Value is_helper_ = kNoValue;
  Value discarded_ = kNoValue;
};

}  // namespace

bool lower_discards(Shader& shader) {
  const Function& function = shader.entry();
  for (const Value value : function.all()) {
    const Op op = function.op(value);
    if (op == Op::kDemote || op == Op::kTerminate || op == Op::kIsHelper ||
        (shader.launch.stage == Stage::kFragment && writes_memory(function, value))) {
      rewrite<DiscardLowering>(shader.entry(), shader);
      return true;
    }
  }
  return false;
}

}  // namespace kiln::llvmpipe
