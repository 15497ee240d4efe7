// Comparisons, and what uses their results: choices, combinations, branches and discards. Each of
// those can do some comparing itself.

#include <algorithm>
#include <array>
#include <functional>

#include "compiler_core/targets/mali/codegen/selection.h"

namespace kiln::mali::codegen {
namespace {

struct ComparisonRow {
  Op op;
  Type type;
  Condition condition;
  // Floats are not ordered, so some have none.
  std::optional<Condition> opposite;
};

constexpr auto kComparisons = std::to_array<ComparisonRow>({
    {Op::kIeq, Type::kU32, Condition::kEq, Condition::kNe},
    {Op::kIne, Type::kU32, Condition::kNe, Condition::kEq},
    {Op::kUlt, Type::kU32, Condition::kLt, Condition::kGe},
    {Op::kUle, Type::kU32, Condition::kLe, Condition::kGt},
    {Op::kSlt, Type::kS32, Condition::kLt, Condition::kGe},
    {Op::kSle, Type::kS32, Condition::kLe, Condition::kGt},
    {Op::kFeq, Type::kF32, Condition::kEq, Condition::kNe},
    {Op::kFne, Type::kF32, Condition::kNe, Condition::kEq},
    {Op::kFlt, Type::kF32, Condition::kLt, std::nullopt},
    {Op::kFle, Type::kF32, Condition::kLe, std::nullopt},
});

struct Comparison {
  Type type;
  Condition condition;
  Value a;
  Value b;
};

std::optional<Comparison> comparison_of(const Selection& s, Truth test) {
  const auto* row = std::ranges::find(kComparisons, s.op(test.value), &ComparisonRow::op);
  if (row == kComparisons.end()) return std::nullopt;
  const auto condition = test.inverted ? row->opposite : row->condition;
  if (!condition) return std::nullopt;
  return Comparison{row->type, *condition, s.operand(test.value, 0), s.operand(test.value, 1)};
}

Input compared(Selection& s, Value value, const Instruction& instruction) {
  const SourceForm& form = form_of(instruction).sources()[0];
  if (instruction.type == Type::kF32) return float_input(s, value, form);
  return instruction.type == Type::kU32 && !s.is_bifrost() ? s.narrowest(s.word(value))
                                                           : s.word(value);
}

struct Combining {
  Op op = Op::kIor;
  Operand with = literal(0);
};

Operand compare(Selection& s, const Comparison& comparison, ResultType result,
                const Combining& combining = {}) {
  const bool is_or = combining.op == Op::kIor;
  Opcode opcode = is_or ? Opcode::kIcmpOr : Opcode::kIcmpAnd;
  if (comparison.type == Type::kF32) opcode = is_or ? Opcode::kFcmpOr : Opcode::kFcmpAnd;
  const auto instruction =
      Instruction(opcode, comparison.type).with(comparison.condition).with(result);
  return s.compute(instruction, {compared(s, comparison.a, instruction),
                                 compared(s, comparison.b, instruction), combining.with});
}

size_t count_different(std::initializer_list<Operand> words, auto&& counts) {
  size_t count = 0;
  for (const Operand* word = words.begin(); word != words.end(); ++word) {
    const auto is_it = [&](const Operand& other) { return same_word(*word, other); };
    if (counts(*word) && std::none_of(words.begin(), word, is_it)) ++count;
  }
  return count;
}

// How many of an instruction's inputs would have to be moved to registers first.
size_t count_moves(const Selection& s, std::initializer_list<Operand> words) {
  const size_t fast = count_different(words, [&](const Operand& word) {
    return !word.is_value() && !(s.is_bifrost() && literal_of(word) == 0U);
  });
  return std::max<size_t>(fast, 2) - 2;
}

// On Bifrost an instruction reads three registers at most.
bool lacks_ports(const Selection& s, std::initializer_list<Operand> words) {
  return s.is_bifrost() && count_different(words, std::mem_fn(&Operand::is_value)) > 3;
}

// CSEL has no modifiers, so these would become instructions of their own.
size_t count_modifiers(const Selection& s, const Comparison& comparison) {
  return std::ranges::count_if(std::array{comparison.a, comparison.b}, [&](Value value) {
    return s.op(value) == Op::kFneg || s.op(value) == Op::kFabs;
  });
}

// A comparison gives one of these, or zero, for itself.
std::optional<ResultType> result_type_of(const Selection& s, const Comparison& comparison,
                                         const Operand& if_true, const Operand& if_false) {
  if (literal_of(if_false) != 0U) return std::nullopt;
  if (literal_of(if_true) == 1U) return ResultType::kOne;
  const bool gives_floats = !s.is_bifrost() || comparison.type == Type::kF32;
  if (literal_of(if_true) == real(1).bits && gives_floats) return ResultType::kFloatOne;
  return std::nullopt;
}

Operand choose(Selection& s, Value condition, const Operand& if_true, const Operand& if_false) {
  if (literal_of(if_true) == ~0U && literal_of(if_false) == 0U) return s.word(condition);
  if (const auto comparison = comparison_of(s, {condition})) {
    if (const auto result = result_type_of(s, *comparison, if_true, if_false)) {
      return compare(s, *comparison, *result);
    }
    const auto opposite = comparison_of(s, {.value = condition, .inverted = true});
    if (const auto result = result_type_of(s, *comparison, if_false, if_true); result && opposite) {
      return compare(s, *opposite, *result);
    }
    const Operand a = s.word(comparison->a);
    const Operand b = s.word(comparison->b);
    const size_t extra =
        count_moves(s, {a, b, if_true, if_false}) + count_modifiers(s, *comparison);
    if (extra == 0 && !lacks_ports(s, {a, b, if_true, if_false})) {
      return s.compute(Instruction(Opcode::kCsel, comparison->type).with(comparison->condition),
                       {a, b, if_true, if_false});
    }
  }
  const Operand mask = s.word(condition);
  if (count_moves(s, {mask, literal(0), if_true, if_false}) == 0) {
    return s.compute(Instruction(Opcode::kCsel, Type::kU32).with(Condition::kNe),
                     {mask, literal(0), if_true, if_false});
  }
  return s.compute(Instruction(Opcode::kMux, Type::kI32), {if_false, if_true, mask});
}

}  // namespace

void select_comparison(Selection& s, Value value) {
  const auto comparison = comparison_of(s, {value});
  const ir::Type type = s.function.type(s.operand(value, 0));
  if (!comparison || (type != ir::kI32 && type != ir::kF32)) refuse_operation(s, value);
  s.define_packed(value, compare(s, *comparison, ResultType::kAllOnes));
}

void select_choice(Selection& s, Value value) {
  const ir::Type type = s.function.type(value);
  if (type.is_vector() || word_count(type) != 1) refuse_operation(s, value);
  const Truth test = s.truth_of(s.operand(value, 0));
  const Operand if_true = s.word(s.operand(value, test.inverted ? 2 : 1));
  const Operand if_false = s.word(s.operand(value, test.inverted ? 1 : 2));
  s.define_packed(value, choose(s, test.value, if_true, if_false));
}

bool select_combined_comparison(Selection& s, Value value) {
  const Op op = s.op(value);
  if (op == Op::kInot) {
    const auto opposite = comparison_of(s, s.truth_of(value));
    if (opposite) s.define_packed(value, compare(s, *opposite, ResultType::kAllOnes));
    return opposite.has_value();
  }
  if ((op != Op::kIand && op != Op::kIor) || s.is_bifrost()) return false;
  for (const size_t side : {1, 0}) {
    const Value operand = s.operand(value, side);
    const auto comparison = comparison_of(s, s.truth_of(operand));
    if (!comparison || !s.has_one_use(operand)) continue;
    const Combining combining{op, s.word(s.operand(value, 1 - side))};
    s.define_packed(value, compare(s, *comparison, ResultType::kAllOnes, combining));
    return true;
  }
  return false;
}

void branch_unless(Selection& s, Value condition) {
  auto [tested, inverted] = s.truth_of(condition);
  const Op op = s.op(tested);
  if ((op == Op::kIeq || op == Op::kIne) && s.is_constant(s.operand(tested, 1), 0)) {
    inverted = inverted != (op == Op::kIeq);
    tested = s.operand(tested, 0);
  }
  Instruction branch(Opcode::kBranchz);
  if (!inverted) branch.with(Flag::kIfZero);
  s.emit(branch, {s.word(tested)}, {.effect = Effect::kBranches});
}

void discard_if(Selection& s, std::optional<Truth> test) {
  s.behaviour.discards = true;
  Instruction discard(Opcode::kDiscard, Type::kF32);
  Inputs inputs = {literal(0), literal(0)};
  const auto comparison = test ? comparison_of(s, *test) : std::nullopt;
  if (comparison && comparison->type == Type::kF32) {
    discard.with(comparison->condition);
    inputs = {compared(s, comparison->a, discard), compared(s, comparison->b, discard)};
  } else if (test) {
    // True is a NaN, which differs from zero.
    discard.with(test->inverted ? Condition::kEq : Condition::kNe);
    inputs[0] = s.word(test->value);
  }
  s.emit(discard, inputs, {.effect = Effect::kOutputs});
}

}  // namespace kiln::mali::codegen
