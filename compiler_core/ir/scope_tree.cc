#include "compiler_core/ir/scope_tree.h"

#include <algorithm>

namespace kiln::ir {

ScopeTree::ScopeTree(const Function& function)
    : function_(function), parents_(function), indices_(function) {
  Value open = kNoValue;
  for (const Value value : function.all()) {
    const Op op = function.op(value);
    parents_[value] = open;
    if (has(op, kOpens)) {
      indices_[value] = static_cast<ScopeIndex>(scopes_.size());
      scopes_.emplace_back();
      open = value;
    } else if (is_exit(op)) {
      of(function.target(value)).exits.push_back(value);
      of(open).outermost_target = std::min(of(open).outermost_target, function.target(value));
    } else if (op == Op::kEnd && open != kFunctionScope) {
      const Scope& inner = of(open);
      Scope& outer = of(parent(open));
      outer.outermost_target = std::min(outer.outermost_target, inner.outermost_target);
      outer.contains_loop |= inner.contains_loop || function.op(open) == Op::kLoop;
      open = parent(open);
    }
  }
}

ValueRange ScopeTree::arm_of(Value value) const {
  const Value scope = parent(value);
  const ValueRange body = function_.body(scope);
  return value < body.limit() ? body : function_.else_body(scope);
}

size_t ScopeTree::count_exits(Value scope, Op op) const {
  return std::ranges::count_if(exits(scope), [&](Value exit) { return function_.op(exit) == op; });
}

Value ScopeTree::outermost_loop(Value value, Value after) const {
  Value loop = kNoValue;
  for (Value scope = parent(value); scope != kNoValue && scope > after; scope = parent(scope)) {
    if (function_.op(scope) == Op::kLoop) loop = scope;
  }
  return loop;
}

}  // namespace kiln::ir
