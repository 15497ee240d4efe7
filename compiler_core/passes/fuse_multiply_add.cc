// A product is fused if sums are its only uses, since otherwise it must be computed anyway. A short
// sum of products is rearranged to begin with whatever is added to it, which saves its first
// multiplication. So is one that is a chain of ffma already.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Rearranging delays the products, and so keeps their operands in registers.
constexpr uint32_t kMaxProducts = 4;

bool is_loose(const Function& function, Value value, Op op) {
  return function.op(value) == op && !function[value].as<Accuracy>().exact;
}
bool is_sum(const Function& function, Value value) {
  return is_loose(function, value, Op::kFadd) || is_loose(function, value, Op::kFsub);
}

// Those of a sum, or the one that an ffma adds to its product.
std::span<const Value> addends_of(const Function& function, Value value) {
  if (is_loose(function, value, Op::kFfma)) return function.operands(value).last(1);
  return is_sum(function, value) ? function.operands(value) : std::span<const Value>();
}

// For each value that may be dissolved into the sums that use it, how many products it adds up.
class Products {
 public:
  explicit Products(const Function& function) : counts_(function) {
    struct Uses {
      uint32_t all = 0;
      uint32_t in_sums = 0;
    };
    ValueMap<Uses> uses(function);
    // A value is not drawn into a loop.
    const ValueMap<uint32_t> depths = find_loop_depths(function);
    for (const Value value : function.all()) {
      for (const Value operand : function.operands(value)) ++uses[operand].all;
      for (const Value operand : addends_of(function, value)) {
        if (depths[operand] == depths[value]) ++uses[operand].in_sums;
      }
    }
    for (const Value value : function.all()) {
      const auto addends = addends_of(function, value);
      const auto count_of = [&](Value addend) { return counts_[addend]; };
      finds_any_ |= is_sum(function, value) && std::ranges::any_of(addends, count_of);
      if (uses[value].in_sums == 0 || uses[value].all != uses[value].in_sums) continue;
      if (is_loose(function, value, Op::kFmul)) counts_[value] = 1;
      if (!addends.empty() && uses[value].all == 1) {
        const uint32_t left = count_of(addends[0]);
        const uint32_t right = addends.size() == 1 ? 1 : count_of(addends[1]);
        if (left != 0 && right != 0 && left + right <= kMaxProducts) counts_[value] = left + right;
      }
    }
  }

  bool finds_any() const { return finds_any_; }
  bool dissolves(Value value) const { return counts_[value] != 0; }

 private:
  ValueMap<uint8_t> counts_;
  bool finds_any_ = false;
};

class Fuser : public Rewriter {
 public:
  Fuser(Builder& builder, const Function& function, const Products& products)
      : Rewriter(builder, function), products_(products) {}

 private:
  struct Term {
    Value value;
    bool is_negated;
  };

  // What dissolves is built by its users.
  void visit(Value statement) override {
    if (products_.dissolves(statement)) return;
    const bool fuses = std::ranges::any_of(
        addends_of(source, statement), [&](Value addend) { return products_.dissolves(addend); });
    if (!fuses) return copy(statement);
    if (source.op(statement) == Op::kFfma)
      return bind(statement, add_products({statement, false}, kNoValue));
    auto [first, second] = terms_of({statement, false});
    if (!products_.dissolves(second.value)) std::swap(first, second);
    bind(statement, add(second, add(first, kNoValue)));
  }

  std::pair<Term, Term> terms_of(Term sum) const {
    const bool subtracts = source.op(sum.value) == Op::kFsub;
    return {{source.operand(sum.value, 0), sum.is_negated},
            {source.operand(sum.value, 1), sum.is_negated != subtracts}};
  }

  Value with_sign(Term term) { return term.is_negated ? b.fneg(map(term.value)) : map(term.value); }

  // `total` is kNoValue for the first term. Only the first may be one that does not dissolve.
  Value add(Term term, Value total) {
    return products_.dissolves(term.value) ? add_products(term, total) : with_sign(term);
  }

  Value add_products(Term term, Value total) {
    if (is_sum(source, term.value)) {
      const auto [first, second] = terms_of(term);
      return add(second, add(first, total));
    }
    const auto operands = source.operands(term.value);
    if (source.op(term.value) == Op::kFfma) total = add({operands[2], term.is_negated}, total);
    const Value x = with_sign({operands[0], term.is_negated});
    const Value y = map(operands[1]);
    return total == kNoValue ? b.fmul(x, y) : b.ffma(x, y, total);
  }

  const Products& products_;
};

}  // namespace

bool fuse_multiply_add(Shader& shader) {
  const Products products(shader.entry());
  if (products.finds_any()) rewrite<Fuser>(shader.entry(), products);
  return products.finds_any();
}

}  // namespace kiln::passes
