// Lighting scales a colour by one number after another. Multiplying those together first takes one
// operation for each, in place of one for each component.

#include <algorithm>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

bool is_splat(const Function& function, Value value) {
  const auto operands = function.operands(value);
  return function.op(value) == Op::kVector &&
         std::ranges::count(operands, operands.front()) == std::ssize(operands);
}

// Halves have too little range to be rearranged.
bool is_product(const Function& function, Value value) {
  const Instr& instr = function[value];
  return instr.op == Op::kFmul && instr.type.is_vector() && instr.type.scalar() == Scalar::kF32 &&
         !instr.as<Accuracy>().exact;
}

// Finds the trees of products that have several scalars among their factors.
class Trees {
 public:
  explicit Trees(const Function& function) : nodes_(function) {
    ValueMap<uint32_t> uses(function);
    for (const Value value : function.all()) {
      for (const Value operand : function.operands(value)) ++uses[operand];
    }
    const ScopeTree scopes(function);
    for (const Value value : function.all()) {
      if (!is_product(function, value)) continue;
      for (const Value factor : function.operands(value)) {
        nodes_[value].scalars += is_splat(function, factor) ? 1 : 0;
        if (is_product(function, factor) && uses[factor] == 1 &&
            scopes.parent(factor) == scopes.parent(value)) {
          nodes_[factor].parent = value;
          nodes_[value].scalars += nodes_[factor].scalars;
        }
      }
      finds_any_ |= nodes_[value].scalars > 1;
    }
    for (size_t position = function.size(); position-- > 0;) {
      Node& node = nodes_[static_cast<Value>(position)];
      if (node.parent != kNoValue) node.scalars = nodes_[node.parent].scalars;
    }
  }

  bool finds_any() const { return finds_any_; }
  bool holds(Value value) const { return nodes_[value].scalars > 1; }
  bool is_root(Value value) const { return nodes_[value].parent == kNoValue; }

 private:
  struct Node {
    Value parent = kNoValue;
    // Of its whole tree, in the end.
    uint32_t scalars = 0;
  };

  ValueMap<Node> nodes_;
  bool finds_any_ = false;
};

class Gatherer : public Rewriter {
 public:
  Gatherer(Builder& builder, const Function& function, const Trees& trees)
      : Rewriter(builder, function), trees_(trees), products_(function) {}

 private:
  // Either is kNoValue if there is no such factor.
  struct Product {
    Value vector = kNoValue;
    Value scalar = kNoValue;
  };

  void visit(Value statement) override {
    if (!trees_.holds(statement)) return copy(statement);
    const Product left = product_for(source.operand(statement, 0));
    const Product right = product_for(source.operand(statement, 1));
    const Product& both =
        products_[statement] = {times(left.vector, right.vector), times(left.scalar, right.scalar)};
    if (!trees_.is_root(statement)) return;
    bind(statement, times(both.vector, b.splat(both.scalar, source.type(statement).components())));
  }

  Product product_for(Value factor) {
    if (!trees_.is_root(factor)) return products_[factor];
    if (is_splat(source, factor)) return {.scalar = map(source.operand(factor, 0))};
    return {.vector = map(factor)};
  }

  Value times(Value one, Value other) {
    if (one == kNoValue) return other;
    return other == kNoValue ? one : b.fmul(one, other);
  }

  const Trees& trees_;
  ValueMap<Product> products_;
};

}  // namespace

bool gather_scalar_factors(Shader& shader) {
  const Trees trees(shader.entry());
  if (trees.finds_any()) rewrite<Gatherer>(shader.entry(), trees);
  return trees.finds_any();
}

}  // namespace kiln::passes
