#include "compiler_core/backend/scope_walk.h"

#include <algorithm>
#include <iterator>

namespace kiln::backend {

using ir::Op;
using ir::Value;

Work work_of(Op op) {
  switch (op) {
    case Op::kConstant:
    case Op::kUndef:
    case Op::kCopy:
    case Op::kBitcast:
    case Op::kRepack:
    case Op::kVector:
    case Op::kSwizzle: return Work::kShape;
    case Op::kShl:
    case Op::kUshr:
    case Op::kSshr: return Work::kLogic;
    default: break;
  }
  switch (ir::info_of(op).signature) {
    case ir::Signature::kInts:
    case ir::Signature::kIntToInt: return Work::kInteger;
    case ir::Signature::kBitwise: return Work::kLogic;
    case ir::Signature::kCompareInts:
    case ir::Signature::kCompareFloats: return Work::kComparison;
    case ir::Signature::kChoice: return Work::kChoice;
    case ir::Signature::kNotAlu: return Work::kOther;
    default: return Work::kFloat;
  }
}

void ScopeWalk::walk() {
  for (Value value = ir::kFunctionScope; function_.all().contains(value); ++value) {
    value = visit(value);
  }
}

// Gives the last instruction that it dealt with.
Value ScopeWalk::visit(Value value) {
  switch (function_.op(value)) {
    case Op::kIf:
      if (const auto condition = patterns_.demotion_of(value)) {
        demote(condition);
        return function_.end_of(value);
      }
      open_if(value);
      break;
    case Op::kFunction:
    case Op::kBlock: open(value); break;
    case Op::kLoop: open_loop(value); break;
    case Op::kElse: start(scopes_.back().other, loop_depth_); break;
    case Op::kEnd: close(); break;
    case Op::kBreak:
    case Op::kContinue: leave(value); break;
    case Op::kNop:
    case Op::kParam:
    case Op::kResult: break;
    case Op::kDemote: demote(std::nullopt); break;
    default: select(value);
  }
  return value;
}

ScopeWalk::Words ScopeWalk::add_parameters(Label block, Value value) {
  Words words(count_words(function_.type(value)));
  std::ranges::generate(words, [&] { return builder_.add_parameter(block); });
  return words;
}

void ScopeWalk::jump(Label to, std::span<const Value> values) {
  Words arguments;
  for (const Value value : values) {
    if (function_.op(value) != Op::kUndef) {
      pass(value, arguments);
      continue;
    }
    std::generate_n(std::back_inserter(arguments), count_words(function_.type(value)),
                    [&] { return builder_.undefined(); });
  }
  builder_.jump(to, std::span<const Operand>(arguments));
}

ScopeWalk::Scope& ScopeWalk::open(Value opening) {
  const Label exit = builder_.new_label();
  for (const Value result : function_.results(opening)) {
    receive(result, add_parameters(exit, result));
  }
  return scopes_.emplace_back(Scope{.opening = opening, .exit = exit});
}

void ScopeWalk::open_if(Value opening) {
  const Label first = builder_.new_label();
  const Label second = open(opening).other = builder_.new_label();
  branch_on(function_.operand(opening, 0));
  builder_.branch(first, second);
  start(first, loop_depth_);
}

void ScopeWalk::open_loop(Value opening) {
  Scope& scope = open(opening);
  scope.other = builder_.new_label();
  if (needs_latch(opening)) scope.latch = builder_.new_label();
  for (const Value param : function_.params(opening)) {
    receive(param, add_parameters(scope.other, param));
    if (!scope.latch) continue;
    std::ranges::copy(add_parameters(*scope.latch, param), std::back_inserter(scope.latch_words));
  }
  jump(scope.other, function_.operands(opening));
  start(scope.other, ++loop_depth_);
}

void ScopeWalk::leave(Value exit) {
  const Scope& scope =
      *std::ranges::lower_bound(scopes_, function_.target(exit), {}, &Scope::opening);
  jump(function_.op(exit) == Op::kBreak ? scope.exit : scope.latch.value_or(scope.other),
       function_.operands(exit));
}

void ScopeWalk::close() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  const auto extent = function_[scope.opening].as<ir::Extent>();
  if (function_.op(scope.opening) == Op::kIf && extent.middle == extent.end) {
    start(scope.other, loop_depth_);
    jump(scope.exit, {});
  }
  if (scope.latch) {
    start(*scope.latch, loop_depth_);
    fill_latch();
    builder_.jump(scope.other, std::span<const Operand>(scope.latch_words));
  }
  if (function_.op(scope.opening) == Op::kLoop) --loop_depth_;
  start(scope.exit, loop_depth_);
}

}  // namespace kiln::backend
