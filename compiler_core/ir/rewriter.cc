#include "compiler_core/ir/rewriter.h"

#include <absl/container/fixed_array.h>

#include <algorithm>
#include <cassert>

namespace kiln::ir {
namespace {

Types types_of(const Function& function, ValueRange values) {
  Types types;
  for (const Value value : values) types.push_back(function.type(value));
  return types;
}

}  // namespace

Rewriter::Rewriter(Builder& builder, const Function& function)
    : b(builder), source(function), map_(function, kNoValue) {}

void Rewriter::run(Value scope, Operands arguments) {
  bind(kFunctionScope, scope);
  bind(source.params(kFunctionScope), arguments);
  visit_arm(kFunctionScope, source.body(kFunctionScope));
}

void Rewriter::run() {
  Values params;
  for (const Value param : b.function().params(kFunctionScope)) params.push_back(param);
  run(kFunctionScope, params);
}

void Rewriter::visit_arm(Value, ValueRange arm) {
  for (const Value statement : source.statements(arm)) {
    if (!b.reachable()) return;
    // Constants are copied when they are first used, so unused ones go.
    if (source.op(statement) != Op::kNop && !source.is_unscoped(statement)) visit(statement);
  }
}

Value Rewriter::map(Value old) {
  if (map_[old] == kNoValue) [[unlikely]] {
    assert(source.is_unscoped(old));
    map_[old] = b.emit(source.op(old), source.type(old), {}, source[old].attributes);
  }
  return map_[old];
}

Values Rewriter::map_operands(Value old) {
  Values operands;
  for (const Value operand : source.operands(old)) operands.push_back(map(operand));
  return operands;
}

void Rewriter::bind(ValueRange old, Operands replacements) {
  for (size_t i = 0; i < old.size(); ++i) bind(old[i], replacements[i]);
}

void Rewriter::copy(Value statement) {
  const Instr& instr = source[statement];
  switch (instr.op) {
    case Op::kBlock:
    case Op::kIf:
    case Op::kLoop: return copy_scope(statement);
    case Op::kBreak: return b.break_to(map(source.target(statement)), passed_by(statement));
    case Op::kContinue: return b.continue_loop(map(source.target(statement)), passed_by(statement));
    case Op::kCall: return copy_call(statement);
    default: break;
  }
  // Most of all passes' time goes through here, and this is cheaper than map_operands.
  absl::FixedArray<Value, kMaxComponents> operands(instr.operand_count);
  std::ranges::transform(source.operands(statement), operands.begin(),
                         [&](Value operand) { return map(operand); });
  bind(statement, b.emit(instr.op, instr.type, operands, instr.attributes));
}

void Rewriter::copy_scope(Value scope) {
  const Op op = source.op(scope);
  if (op == Op::kLoop) {
    const Builder::Loop loop = b.begin_loop(passed_by(scope));
    bind(scope, loop.scope);
    receive_params(scope, loop.params);
  } else {
    bind(scope, op == Op::kIf ? b.begin_if(map(source.operand(scope, 0))) : b.begin_block());
  }
  visit_arm(scope, source.body(scope));
  if (op == Op::kIf) {
    b.begin_else();
    visit_arm(scope, source.else_body(scope));
  }
  end(scope);
}

void Rewriter::end(Value scope) {
  const Values results = b.end();
  if (b.reachable()) receive_results(scope, results);
}

void Rewriter::copy_call(Value call) {
  const ValueRange results = source.results(call);
  bind(results,
       b.call(source[call].as<Callee>().function, map_operands(call), types_of(source, results)));
}

ValueRange receivers_of(const Function& function, Value branch) {
  if (function.op(branch) == Op::kLoop) return function.params(branch);
  const Value scope = function.target(branch);
  return function.op(branch) == Op::kBreak ? function.results(scope) : function.params(scope);
}

Builder builder_like(const Function& function, Simplification level) {
  Builder builder(types_of(function, function.params(kFunctionScope)), level);
  builder.reserve(function.size());
  if (function.is_masked()) builder.set_masked();
  return builder;
}

bool lower_operations(Shader& shader, std::initializer_list<Lowering> lowerings,
                      Simplification level) {
  bool progress = false;
  for (Function& function : shader.functions) {
    Builder builder = builder_like(function, level);
    builder.set_lowerings(lowerings);
    Rewriter(builder, function).run();
    if (!builder.lowered_any()) continue;
    function = builder.finish();
    progress = true;
  }
  return progress;
}

}  // namespace kiln::ir
