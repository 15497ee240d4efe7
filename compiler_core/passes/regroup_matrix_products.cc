// (A B) v is A (B v), which takes half the arithmetic. The translator does that for SPIR-V's own
// matrices, but some languages spell a product out in scalars. There each row is a sum
//
//   S = sum over j of (sum over k of A[k] B[k][j]) v[j]
//
// and taking the A[k] outside leaves inner sums that all rows share, by value numbering.

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr size_t kMaxColumns = 4;
// A column that is multiplied by one has its own products in the row.
constexpr size_t kMaxRowTerms = 3 * kMaxColumns;
// Dropping one row may spoil the others.
constexpr int kMaxRounds = 4;

// A product, or with no `y`, any other value.
struct Term {
  Value x = kNoValue;
  Value y = kNoValue;

  bool has(Value factor) const { return y != kNoValue && (x == factor || y == factor); }
  Value beside(Value factor) const { return x == factor ? y : x; }
};
using Terms = absl::InlinedVector<Term, kMaxColumns>;

// A row, regrouped.
struct Plan {
  Value row = kNoValue;
  Values outer;
  std::array<Terms, kMaxColumns> inner;
  Terms rest;
  // Those of A B, which the row no longer needs.
  Values elements;
  // The same for rows whose inner sums are.
  uint64_t signature = 0;
};

class Planner {
 public:
  explicit Planner(const Function& function) : function_(function), facts_(function) {
    for (const Value value : function.all()) {
      for (const Value operand : function.operands(value)) {
        ++facts_[operand].uses;
        facts_[operand].ends_sum |= !is_loose(value, Op::kFadd);
      }
    }
  }

  std::vector<Plan> plan() {
    std::vector<Plan> plans;
    for (const Value value : function_.all()) {
      if (facts_[value].ends_sum && is_loose(value, Op::kFadd)) plan_row(value, plans);
    }
    for (int round = 0; round < kMaxRounds; ++round) {
      if (plans.empty() || !drop_losses(plans)) return plans;
    }
    return {};
  }

 private:
  struct Facts {
    uint32_t uses = 0;
    bool ends_sum = false;
  };

  bool is_loose(Value value, Op op) const {
    return function_.op(value) == op && !function_[value].as<Accuracy>().exact &&
           !function_.type(value).is_vector();
  }

  // Returns false if there are over `room` terms. Nothing is drawn into a loop.
  bool collect(Value value, uint32_t loop_depth, size_t room, Terms& terms) const {
    const bool is_here = loop_depths_[value] == loop_depth;
    const auto operands = function_.operands(value);
    if (is_here && is_loose(value, Op::kFadd)) {
      return room > terms.size() + 1 && collect(operands[0], loop_depth, room - 1, terms) &&
             collect(operands[1], loop_depth, room, terms);
    }
    terms.push_back(is_here && is_loose(value, Op::kFmul) ? Term{operands[0], operands[1]}
                                                          : Term{value});
    return true;
  }

  // Empty unless the value is a short sum of products.
  Terms products_of(Value element, Value row) const {
    Terms terms;
    if (function_.op(element) != Op::kFadd ||
        !collect(element, loop_depths_[row], kMaxColumns, terms) ||
        std::ranges::count(terms, kNoValue, &Term::y) != 0) {
      return {};
    }
    return terms;
  }

  // The one factor of each of some products that the others have too. Empty if there is none.
  static Values common_factors(const Terms& products, const Terms& others) {
    const auto is_common = [&](Value factor) {
      return std::ranges::any_of(others, [&](Term other) { return other.has(factor); });
    };
    Values factors;
    for (const Term product : products) {
      if (is_common(product.x) == is_common(product.y)) return {};
      factors.push_back(is_common(product.x) ? product.x : product.y);
    }
    return factors;
  }

  // Any two terms may be the ones that show which factors are A's, so a row may have several plans.
  void plan_row(Value row, std::vector<Plan>& plans) const {
    Terms terms;
    if (!collect(row, loop_depths_[row], kMaxRowTerms, terms)) return;
    const auto first_plan = std::ssize(plans);
    const auto is_new = [&](const Values& outer) {
      return std::none_of(plans.begin() + first_plan, plans.end(), [&](const Plan& plan) {
        return std::ranges::is_permutation(plan.outer, outer);
      });
    };
    std::array<Terms, 2> before;
    for (const Term term : terms) {
      if (term.y == kNoValue) continue;
      const std::array here = {products_of(term.x, row), products_of(term.y, row)};
      for (size_t pair = 0; pair < 4; ++pair) {
        const Values outer = common_factors(before[pair / 2], here[pair % 2]);
        if (outer.empty() || !is_new(outer)) continue;
        Plan& plan = plans.emplace_back(Plan{row, outer});
        for (const Term part : terms) distribute(part, plan);
      }
      before = here;
    }
  }

  void distribute(Term term, Plan& plan) const {
    const auto outer_in = [&](Term product) -> size_t {
      return std::ranges::find_if(plan.outer, [&](Value factor) { return product.has(factor); }) -
             plan.outer.begin();
    };
    const auto has_outer = [&](Term product) { return outer_in(product) < plan.outer.size(); };
    const auto add = [&](Term product, Value weight) {
      const size_t k = outer_in(product);
      const Term& inner = plan.inner[k].emplace_back(Term{product.beside(plan.outer[k]), weight});
      plan.signature += (index_of(inner.x) + uint64_t{1}) * 0x9e3779b97f4a7c15 *
                        (2 * uint64_t{index_of(inner.y)} + 1);
    };
    if (has_outer(term)) return add(term, kNoValue);
    for (const Value element : {term.x, term.y}) {
      const Terms products = term.y == kNoValue ? Terms() : products_of(element, plan.row);
      if (products.empty() || !std::ranges::all_of(products, has_outer)) continue;
      for (const Term product : products) add(product, term.beside(element));
      return plan.elements.push_back(element);
    }
    plan.rest.push_back(term);
  }

  // Regrouping pays if A B dies, and has more rows than it has vectors to multiply. Returns whether
  // it dropped any plan.
  bool drop_losses(std::vector<Plan>& plans) const {
    absl::flat_hash_map<uint64_t, uint32_t> rows;
    absl::flat_hash_map<Value, uint32_t> freed;
    for (const Plan& plan : plans) {
      ++rows[plan.signature];
      for (const Value element : plan.elements) ++freed[element];
    }
    return std::erase_if(plans, [&](const Plan& plan) {
             return std::ranges::any_of(plan.elements, [&](Value element) {
               const uint32_t uses = facts_[element].uses;
               return freed[element] < uses || uses >= rows[plan.signature];
             });
           }) != 0;
  }

  const Function& function_;
  ValueMap<Facts> facts_;
  const ValueMap<uint32_t> loop_depths_ = find_loop_depths(function_);
};

class Regrouper : public Rewriter {
 public:
  Regrouper(Builder& builder, const Function& function, const std::vector<Plan>& plans)
      : Rewriter(builder, function), plans_(function) {
    for (const Plan& plan : plans) plans_[plan.row] = &plan;
  }

 private:
  void visit(Value statement) override {
    const Plan* plan = plans_[statement];
    if (plan == nullptr) return copy(statement);
    Value total = kNoValue;
    for (size_t k = 0; k < plan->outer.size(); ++k) {
      if (plan->inner[k].empty()) continue;
      total = add(total, b.fmul(map(plan->outer[k]), add_all(kNoValue, plan->inner[k])));
    }
    bind(statement, add_all(total, plan->rest));
  }

  Value add(Value total, Value more) { return total == kNoValue ? more : b.fadd(total, more); }
  Value add_all(Value total, const Terms& terms) {
    for (const auto [x, y] : terms)
      total = add(total, y == kNoValue ? map(x) : b.fmul(map(x), map(y)));
    return total;
  }

  ValueMap<const Plan*> plans_;
};

}  // namespace

bool regroup_matrix_products(Shader& shader) {
  const std::vector<Plan> plans = Planner(shader.entry()).plan();
  if (!plans.empty()) rewrite<Regrouper>(shader.entry(), plans);
  return !plans.empty();
}

}  // namespace kiln::passes
