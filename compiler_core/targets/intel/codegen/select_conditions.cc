// Comparisons, and what uses their results: choices, branches and demotions. Each of those does its
// own comparing, so a boolean is seldom in a register.

#include <algorithm>
#include <array>

#include "compiler_core/passes/channels.h"
#include "compiler_core/targets/intel/codegen/macros.h"
#include "compiler_core/targets/intel/codegen/selection.h"

namespace kiln::intel::codegen {
namespace {

using Join = Comparison::Join;

struct Row {
  ir::Op op;
  Type type;
  Condition condition;
};

constexpr auto kRows = std::to_array<Row>({
    {ir::Op::kIeq, Type::kD, Condition::kEqual},
    {ir::Op::kIne, Type::kD, Condition::kNotEqual},
    {ir::Op::kUlt, Type::kUD, Condition::kLess},
    {ir::Op::kUle, Type::kUD, Condition::kLessOrEqual},
    {ir::Op::kSlt, Type::kD, Condition::kLess},
    {ir::Op::kSle, Type::kD, Condition::kLessOrEqual},
    {ir::Op::kFeq, Type::kF, Condition::kEqual},
    {ir::Op::kFne, Type::kF, Condition::kNotEqual},
    {ir::Op::kFlt, Type::kF, Condition::kLess},
    {ir::Op::kFle, Type::kF, Condition::kLessOrEqual},
});

const Row* row_of(ir::Op op) {
  const auto* row = std::ranges::find(kRows, op, &Row::op);
  return row == kRows.end() ? nullptr : row;
}

// A comparison that one instruction can make.
struct Relation {
  Condition condition;
  Term a;
  Term b;
  bool is_inverted = false;

  // Changes `is_inverted` and not the meaning. Floats are not ordered, so it may not be possible.
  bool flip() {
    const bool is_ordering = condition != Condition::kEqual && condition != Condition::kNotEqual;
    if (is_ordering && is_float(type_of(a))) return false;
    switch (condition) {
      case Condition::kEqual: condition = Condition::kNotEqual; break;
      case Condition::kNotEqual: condition = Condition::kEqual; break;
      case Condition::kLess: condition = Condition::kGreaterOrEqual; break;
      case Condition::kGreaterOrEqual: condition = Condition::kLess; break;
      case Condition::kGreater: condition = Condition::kLessOrEqual; break;
      default: condition = Condition::kGreater; break;
    }
    is_inverted = !is_inverted;
    return true;
  }
};

std::optional<Relation> comparison_of(const Selection& s, Truth truth) {
  const Row* row = row_of(s.op(truth.value));
  if (row == nullptr) return std::nullopt;
  const Value a = s.operand(truth.value, 0);
  const Value b = s.operand(truth.value, 1);
  if (s.function.type(a).bits() == 64) return std::nullopt;
  if (row->type == Type::kF) {
    return Relation{row->condition, float_source(s, a), float_source(s, b), truth.inverted};
  }
  // With a whole word among the sources, the result is one too.
  Relation relation{row->condition, integer_source(s, a, row->type), as(row->type, s.word(b)),
                    truth.inverted};
  if (size_of(type_of(relation.a)) == kWordBytes) relation.b = integer_source(s, b, row->type);
  return relation;
}

Relation word_relation(const Selection& s, Truth truth) {
  return {Condition::kNotEqual, as(Type::kD, s.word(truth.value)), immediate(Type::kD, 0),
          truth.inverted};
}

Relation relation_of(const Selection& s, Truth truth) {
  return comparison_of(s, truth).value_or(word_relation(s, truth));
}

// Booleans that are joined one after another, as in (a && b) || c.
struct Chain {
  struct Link {
    Truth truth;
    Join join = Join::kAnd;
  };
  absl::InlinedVector<Link, 3> links;
};

bool is_join(const Selection& s, Value value) {
  return s.op(value) == ir::Op::kIand || s.op(value) == ir::Op::kIor;
}

// A comparison that something else needs is in a register anyway, and so are its neighbours' words.
Chain chain_of(const Selection& s, Truth truth) {
  Chain chain;
  const auto is_private = [&](Value value) {
    return s.has_one_use(value) && s.has_one_use(s.truth_of(value).value);
  };
  bool may_split = s.has_one_use(truth.value) || s.only_chooses(truth.value);
  while (may_split && is_join(s, truth.value) &&
         chain.links.size() + 1 < Test{}.comparisons.size()) {
    Value rest = s.operand(truth.value, 0);
    Value last = s.operand(truth.value, 1);
    const auto is_own_comparison = [&](Value value) {
      return is_private(value) && row_of(s.op(s.truth_of(value).value)) != nullptr;
    };
    if (!is_own_comparison(last)) std::swap(rest, last);
    if (!is_own_comparison(last)) break;

    const auto under = [&](Value value) {
      const Truth inner = s.truth_of(value);
      return Truth{inner.value, inner.inverted != truth.inverted};
    };
    const bool is_and = (s.op(truth.value) == ir::Op::kIand) != truth.inverted;
    chain.links.insert(chain.links.begin(), {under(last), is_and ? Join::kAnd : Join::kOr});
    may_split = is_private(rest);
    truth = under(rest);
  }
  chain.links.insert(chain.links.begin(), {truth});
  return chain;
}

// A flag holds either the answer so far or its opposite, so all comparisons must be inverted alike.
Guard guard_of(Selection& s, const Chain& chain, std::optional<bool> is_inverted) {
  absl::InlinedVector<Relation, 3> relations;
  for (const Chain::Link& link : chain.links) {
    Relation trial = relations.emplace_back(relation_of(s, link.truth));
    if (!is_inverted && !trial.flip()) is_inverted = trial.is_inverted;
  }
  if (!is_inverted) is_inverted = relations[0].is_inverted;

  Guard guard;
  for (size_t i = 0; i < relations.size(); ++i) {
    Relation& relation = relations[i];
    if (relation.is_inverted != *is_inverted && !relation.flip()) {
      relation = word_relation(s, chain.links[i].truth);
      relation.flip();
    }
    const Guard one = s.compare(relation.condition, relation.a, relation.b);
    guard.test.comparisons[i] = {one.test.comparisons[0].condition, chain.links[i].join,
                                 *is_inverted};
    guard.compared.insert(guard.compared.end(), one.compared.begin(), one.compared.end());
  }
  return guard;
}

Term materialise(Selection& s, const Relation& relation) {
  if (type_of(relation.a) == Type::kHF) {
    return s.compute({Opcode::kSel}, Type::kUD, {literal(~0U), literal(0)},
                     s.compare(relation.condition, relation.a, relation.b));
  }
  const Type type = is_float(type_of(relation.a)) ? Type::kF : Type::kD;
  return s.compute({Opcode::kCmp, relation.condition}, type, {relation.a, relation.b});
}

// csel compares a float with zero for itself.
std::optional<Term> choose_by_sign(Selection& s, Value value) {
  const Value condition = s.operand(value, 0);
  const auto relation = comparison_of(s, {condition});
  if (s.generation() == Generation::kGen7 || s.function.type(value) != ir::kF32 || !relation ||
      type_of(relation->a) != Type::kF || !s.only_chooses(condition)) {
    return std::nullopt;
  }
  const auto is_zero = [](const Term& term) { return (literal_of(term).value_or(1) << 1U) == 0; };
  if (!is_zero(relation->a) && !is_zero(relation->b)) return std::nullopt;
  const Sources sources = {float_source(s, s.operand(value, 1)),
                           float_source(s, s.operand(value, 2)),
                           is_zero(relation->b) ? relation->a : negated(relation->b)};
  const auto is_dear = [&](const Term& term) {
    return literal_of(term) && !s.pool().is_cheap(term);
  };
  if (std::ranges::any_of(sources, is_dear)) return std::nullopt;
  return s.compute({Opcode::kCsel, relation->condition}, Type::kF, sources);
}

// Where the other way gives zero, the boolean is a mask. It need not be made for this, unless the
// first way is a constant too, which sel could not hold.
std::optional<Term> choose_by_mask(Selection& s, Value value) {
  for (const size_t side : {1, 2}) {
    if (literal_of(s.word(s.operand(value, 3 - side))) != 0U) continue;
    const Term chosen = s.word(s.operand(value, side));
    const Value condition = s.operand(value, 0);
    const Value tested = s.truth_of(condition).value;
    const bool is_in_register = row_of(s.op(tested)) == nullptr && !is_join(s, tested);
    if (!is_in_register && (!literal_of(chosen) || is_join(s, tested))) continue;
    if (side == 2 && s.generation() == Generation::kGen7) continue;
    if (side == 1 && literal_of(chosen) == ~0U) return s.word(condition);
    return s.compute(Opcode::kAnd, Type::kUD, {logic_source(s, {condition, side == 2}), chosen});
  }
  return std::nullopt;
}

Term choose(Selection& s, Value value) {
  if (const auto chosen = choose_by_sign(s, value)) return *chosen;
  if (const auto chosen = choose_by_mask(s, value)) return *chosen;
  const Value a = s.operand(value, 1);
  const Value b = s.operand(value, 2);
  const Guard guard = guard_of(s, s.truth_of(passes::repeated_by(s.function, s.operand(value, 0))));
  const auto has_sign = [&](Value number) {
    return s.signed_of(number).value != number && !s.is_exact(number);
  };
  if (s.function.type(value).element() == ir::kF32 && (has_sign(a) || has_sign(b))) {
    return s.compute({Opcode::kSel}, Type::kF, {float_source(s, a), float_source(s, b)}, guard);
  }
  return s.compute({Opcode::kSel}, Type::kUD, {s.word(a), s.word(b)}, guard);
}

}  // namespace

Guard guard_of(Selection& s, Truth truth) { return guard_of(s, chain_of(s, truth), std::nullopt); }

Guard plain_guard_of(Selection& s, Truth truth) { return guard_of(s, {{{truth}}}, false); }

void select_comparison(Selection& s, Value value) {
  const ir::Type type = s.function.type(s.operand(value, 0));
  if (!s.is_one_word(value) || (!ir::is_float(type.scalar()) && type.element() != ir::kI32))
    refuse_operation(s, value);
  if (const auto relation = comparison_of(s, {value})) {
    return s.define(value, materialise(s, *relation));
  }
  Terms sources;
  for (const Value operand : s.function.operands(value)) add_dense_source(s, operand, sources);
  s.define(value,
           emit_dense(s, {Opcode::kCmp, row_of(s.op(value))->condition}, Type::kDF, sources));
}

bool select_opposite_comparison(Selection& s, Value value) {
  auto relation = comparison_of(s, s.truth_of(value));
  if (!relation || (relation->is_inverted && !relation->flip())) return false;
  s.define(value, materialise(s, *relation));
  return true;
}

void select_choice(Selection& s, Value value) {
  if (!s.is_one_word(value)) refuse_operation(s, value);
  s.define(value, choose(s, value));
}

void select_demotion(Selection& s, std::optional<Truth> condition) {
  Guard guard;
  if (condition) {
    const Chain chain = chain_of(s, *condition);
    const bool only_adds =
        std::all_of(chain.links.begin() + 1, chain.links.end(),
                    [](const Chain::Link& link) { return link.join == Join::kOr; });
    guard = only_adds ? guard_of(s, chain, false) : plain_guard_of(s, *condition);
  }
  guard.test.subject = Test::Subject::kDemotion;
  s.emit(Op::kMacro, Macro{Macro::Kind::kDemote}.bits(), {}, {}, {.order = backend::Order::kWrites},
         guard);
}

}  // namespace kiln::intel::codegen
