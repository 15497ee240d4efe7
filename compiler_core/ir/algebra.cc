#include "compiler_core/ir/algebra.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <bit>
#include <cmath>
#include <deque>
#include <limits>
#include <string>

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/rules.h"
#include "compiler_core/support/refusal.h"

namespace kiln::ir {
namespace {

using Kind = Pattern::Kind;
using Guard = Pattern::Guard;
using Words = std::deque<std::string>;

std::string take(Words& words) {
  std::string word = std::move(words.front());
  words.pop_front();
  return word;
}

Pattern read_name(const std::string& word) {
  const bool is_constant = word.starts_with('#');
  Pattern name{.kind = Kind::kName, .name = static_cast<uint8_t>(word[is_constant ? 1 : 0] - 'a')};
  if (is_constant) name.guard = Guard::kConstant;
  if (word.ends_with(":bool")) name.guard = Guard::kBool;
  if (word.ends_with(":pow2")) name.guard = Guard::kPowerOfTwo;
  if (word.ends_with(":moderate")) name.guard = Guard::kModerate;
  if (name.name >= kMaxRuleNames) internal_error("a rule names " + word);
  return name;
}

Pattern read_literal(double literal) {
  Pattern pattern{.kind = Kind::kLiteral, .literal = literal};
  for (size_t i = 0; uint64_t& bits : pattern.bits)
    bits = literal_bits(static_cast<Scalar>(i++), literal);
  return pattern;
}

Pattern read_pattern(Words& words) {
  const std::string word = take(words);
  if (word == "undef") return {.kind = Kind::kUndef};
  if (double literal = 0; absl::SimpleAtod(word, &literal)) return read_literal(literal);
  if (word != "(") return read_name(word);

  Pattern operation{.op = *enum_named<Op>(take(words))};
  while (words.front() != ")") operation.operands.push_back(read_pattern(words));
  take(words);
  return operation;
}

Rule read_rule(std::string_view text) {
  const std::string spaced =
      absl::StrReplaceAll(std::string(text), {{"(", "( "}, {")", " )"}, {"~", ""}, {"=> ", ""}});
  Words words = absl::StrSplit(spaced, ' ');
  return {text, text.starts_with('~'), read_pattern(words), read_pattern(words)};
}

class Match {
 public:
  Match(const Function& function, const Rule& rule) : function_(function), rule_(rule) {
    named_.fill(kNoValue);
  }

  bool operation(const Pattern& pattern, Operands operands, Accuracy accuracy) {
    if (rule_.inexact && accuracy.exact) return false;
    const auto before = named_;
    if (in_order(pattern, operands)) return true;
    if (!has(pattern.op, kCommutative)) return false;
    named_ = before;
    const std::array swapped = {operands[1], operands[0], operands.back()};
    return in_order(pattern, std::span(swapped).first(operands.size()));
  }

  // Literals take the type of an operand beside them, or else `whole`.
  Value build(Builder& b, const Pattern& pattern, Type whole) const {
    if (pattern.kind == Kind::kName) return named_[pattern.name];
    if (pattern.kind == Kind::kLiteral) return b.constant(whole, pattern.bits_as(whole));
    Values operands(pattern.operands.size(), kNoValue);
    Type beside = whole;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (pattern.operands[i].kind == Kind::kLiteral) continue;
      operands[i] = build(b, pattern.operands[i], whole);
      beside = b.type(operands[i]);
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i] == kNoValue) operands[i] = build(b, pattern.operands[i], beside);
    }
    return is_conversion(pattern.op) ? b.convert(pattern.op, whole.scalar(), operands[0])
                                     : b.alu(pattern.op, operands);
  }

 private:
  bool in_order(const Pattern& pattern, Operands operands) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!value(pattern.operands[i], operands[i])) return false;
    }
    return true;
  }

  bool value(const Pattern& pattern, Value candidate) {
    const Instr& instr = function_[candidate];
    switch (pattern.kind) {
      case Kind::kOperation:
        return instr.op == pattern.op &&
               operation(pattern, function_.operands(candidate), instr.as<Accuracy>());
      case Kind::kUndef: return instr.op == Op::kUndef;
      case Kind::kLiteral: {
        const auto bits = function_.constant(candidate);
        return bits && *bits == pattern.bits_as(instr.type);
      }
      case Kind::kName: break;
    }
    if (named_[pattern.name] != kNoValue) return named_[pattern.name] == candidate;
    named_[pattern.name] = candidate;
    return passes(pattern.guard, candidate);
  }

  bool passes(Guard guard, Value candidate) const {
    const Scalar scalar = function_.type(candidate).scalar();
    if (guard == Guard::kAny) return true;
    if (guard == Guard::kBool) return scalar == Scalar::kBool;
    const auto bits = function_.constant(candidate);
    if (!bits || guard == Guard::kConstant) return bits.has_value();
    if (guard == Guard::kPowerOfTwo) return std::has_single_bit(*bits);
    // Doubles promise a correctly rounded quotient to many who use them.
    const double size = std::abs(decode_float(scalar, *bits));
    const double limit = scalar == Scalar::kF16 ? 0x1p13 : 0x1p120;
    return scalar != Scalar::kF64 && size > 1 / limit && size < limit;
  }

  const Function& function_;
  const Rule& rule_;
  std::array<Value, kMaxRuleNames> named_{};
};

// Whether a value that `op` makes could match.
bool admits(const Pattern& pattern, Op op) {
  if (pattern.kind == Kind::kOperation) return op == pattern.op;
  if (pattern.kind == Kind::kUndef) return op == Op::kUndef;
  const bool takes_any = pattern.guard == Guard::kAny || pattern.guard == Guard::kBool;
  return (pattern.kind == Kind::kName && takes_any) || op == Op::kConstant || op == Op::kVector;
}

bool is_same_name(const Pattern& one, const Pattern& other) {
  return one.kind == Kind::kName && other.kind == Kind::kName && one.name == other.name;
}

// The rules of one operation. What makes its operands rules out nearly all, without matching any.
class RuleSet {
 public:
  // A bit for each rule.
  using Choice = uint32_t;

  void add(Rule rule) {
    if (rules_.size() == std::numeric_limits<Choice>::digits)
      internal_error("too many rules for " + std::string(name_of(rule.from.op)));
    const Choice bit = Choice{1} << rules_.size();
    const std::vector<Pattern>& operands = rule.from.operands;
    for (size_t position = 0; position < operands.size(); ++position) {
      for (size_t op = 0; op < kOps.size(); ++op) {
        if (admits(operands[position], static_cast<Op>(op))) admitting_[position][op] |= bit;
      }
    }
    if (operands.size() == 2 && is_same_name(operands[0], operands[1])) repeating_ |= bit;
    rules_.push_back(std::move(rule));
  }

  std::span<const Rule> rules() const { return rules_; }

  Choice candidates(const Function& function, const Operation& alu) const {
    const auto admitting = [&](size_t position, size_t operand) {
      return admitting_[position][index_of(function.op(alu[operand]))];
    };
    if (alu.operands.size() == 1) return admitting(0, 0);
    Choice choice = admitting(0, 0) & admitting(1, 1);
    if (has(alu.op, kCommutative)) choice |= admitting(0, 1) & admitting(1, 0);
    if (alu.operands.size() == 3) return choice & admitting(2, 2);
    return alu[0] == alu[1] ? choice : choice & ~repeating_;
  }

 private:
  std::vector<Rule> rules_;
  // For each operand, by the operation that makes it.
  std::array<std::array<Choice, kOps.size()>, 3> admitting_{};
  // Those that need both operands to be the same.
  Choice repeating_ = 0;
};

[[gnu::noinline]] std::vector<RuleSet> read_rules() {
  std::vector<RuleSet> by_op(kOps.size());
  for (const std::string_view text : kRules) {
    Rule rule = read_rule(text);
    by_op[index_of(rule.from.op)].add(std::move(rule));
  }
  return by_op;
}

const RuleSet& rule_set(Op op) {
  static const std::vector<RuleSet> sets = read_rules();
  return sets[index_of(op)];
}

// Most constants are none that a rule names.
bool has_literals_of(const Function& function, const Pattern& pattern, Operands operands) {
  for (const Pattern& part : pattern.operands) {
    const auto could_be_it = [&](Value operand) {
      const Instr& instr = function[operand];
      return instr.op == Op::kVector ||
             (instr.op == Op::kConstant && instr.attributes.bits() == part.bits_as(instr.type));
    };
    if (part.kind == Kind::kLiteral && std::ranges::none_of(operands, could_be_it)) return false;
  }
  return true;
}

[[gnu::noinline]] Value apply_first(Builder& builder, const Operation& alu,
                                    std::span<const Rule> rules, RuleSet::Choice candidates) {
  for (; candidates != 0; candidates &= candidates - 1) {
    const Rule& rule = rules[std::countr_zero(candidates)];
    if (!has_literals_of(builder.function(), rule.from, alu.operands)) continue;
    Match match(builder.function(), rule);
    if (match.operation(rule.from, alu.operands, alu.as<Accuracy>()))
      return match.build(builder, rule.to, alu.type);
  }
  return kNoValue;
}

}  // namespace

std::span<const Rule> rules_for(Op op) { return rule_set(op).rules(); }

uint64_t literal_bits(Scalar scalar, double literal) {
  if (is_float(scalar)) return encode_float(scalar, literal);
  return static_cast<uint64_t>(static_cast<int64_t>(literal)) & mask_of(scalar);
}

Value apply_rules(Builder& builder, const Operation& alu) {
  const RuleSet& set = rule_set(alu.op);
  const RuleSet::Choice candidates = set.candidates(builder.function(), alu);
  return candidates == 0 ? kNoValue : apply_first(builder, alu, set.rules(), candidates);
}

}  // namespace kiln::ir
