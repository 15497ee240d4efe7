// How a function's scopes nest, and which branches leave them.

#pragma once

#include <span>
#include <vector>

#include "compiler_core/ir/function.h"

namespace kiln::ir {

class ScopeTree {
 public:
  explicit ScopeTree(const Function& function);

  // The innermost scope around an instruction. A scope's params are inside it, its results are not.
  Value parent(Value value) const { return parents_[value]; }
  // The arm of the parent that holds the instruction.
  ValueRange arm_of(Value value) const;

  // The breaks and continues that name a scope, in order.
  std::span<const Value> exits(Value scope) const { return of(scope).exits; }
  size_t count_exits(Value scope, Op op) const;
  // Whether a branch inside the scope names one outside it.
  bool is_escaped(Value scope) const { return of(scope).outermost_target < scope; }
  bool contains_loop(Value scope) const { return of(scope).contains_loop; }

  // The outermost loop that is around `value` and opens after `after`, or kNoValue.
  Value outermost_loop(Value value, Value after) const;

 private:
  struct Scope {
    Values exits;
    Value outermost_target = kNoValue;
    bool contains_loop = false;
  };
  enum class ScopeIndex : uint32_t {};

  const Scope& of(Value scope) const { return scopes_[index_of(indices_[scope])]; }
  Scope& of(Value scope) { return scopes_[index_of(indices_[scope])]; }

  const Function& function_;
  ValueMap<Value> parents_;
  ValueMap<ScopeIndex> indices_;
  std::vector<Scope> scopes_;
};

}  // namespace kiln::ir
