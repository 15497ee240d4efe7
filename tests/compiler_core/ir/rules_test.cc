// A test for each rule, made from the rule. At every type that fits, its left side is built from
// params and seeded constants, once as it stands and once simplified, and the two are evaluated.

#include "compiler_core/ir/rules.h"

#include <gmock/gmock.h>

#include <random>

#include "compiler_core/ir/algebra.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/ir/verify.h"
#include "compiler_core/support/refusal.h"
#include "tests/support/awkward_values.h"

namespace kiln::ir {
namespace {

using Kind = Pattern::Kind;
using Guard = Pattern::Guard;
// For each name in a rule.
using Bindings = std::array<uint64_t, kMaxRuleNames>;

constexpr std::array kScalars = {Scalar::kBool, Scalar::kI8,  Scalar::kI16, Scalar::kI32,
                                 Scalar::kI64,  Scalar::kF16, Scalar::kF32, Scalar::kF64};

// A rule has at most two scalars besides booleans: `inner` is beyond a conversion or a comparison.
struct Typing {
  Scalar outer;
  Scalar inner;
  uint32_t components;
};

// A rule's left side. Names are the function's params, unless they must be constants.
class Instance {
 public:
  Instance(const Rule& rule, Typing typing, const Bindings& constants, Simplification level)
      : typing_(typing), constants_(constants), b_(param_types(), level) {
    b_.set_exact(!rule.inexact);
    root_ = build(rule.from, typing.outer);
  }

  bool is_valid() const {
    Builder copy = b_;
    Shader shader;
    shader.add(copy.finish());
    shader.add(Builder().finish());
    try {
      verify(shader);
      return fits_;
    } catch (const Refusal&) {
      return false;
    }
  }

  // Whether a rule takes the root, when it is offered with this accuracy.
  bool is_rewritten(Accuracy accuracy) {
    const Instr root = b_.function()[root_];
    const auto operands = b_.function().operands(root_);
    const Values own(operands.begin(), operands.end());
    return apply_rules(b_, {root.op, root.type, own, accuracy}) != kNoValue;
  }

  Type type() const { return b_.type(root_); }
  uint64_t result(const Bindings& random, bool is_tame) const {
    return compute(root_, random, is_tame);
  }

  // Tame floats are positive and of a modest size, which is where inexact rules must hold.
  static uint64_t operand(Scalar scalar, uint64_t random, bool is_tame) {
    if (!is_tame || !is_float(scalar)) return test::awkward_bits(scalar, random);
    return encode_float(scalar, 0.3 + static_cast<double>(random % 1000) / 300);
  }

 private:
  Types param_types() const {
    Types types;
    for (const Scalar scalar : kScalars)
      types.insert(types.end(), kMaxRuleNames, Type(scalar, typing_.components));
    return types;
  }

  Value build_name(const Pattern& name, Type type) {
    const Scalar scalar = type.scalar();
    const uint64_t random = constants_[name.name];
    Value& value = named_[name.name];
    if (value != kNoValue) return value;
    switch (name.guard) {
      case Guard::kConstant: return value = b_.constant(type, test::awkward_bits(scalar, random));
      case Guard::kPowerOfTwo:
        return value = b_.constant(type, uint64_t{1} << random % type.bits());
      case Guard::kModerate:
        fits_ &= scalar != Scalar::kF64;
        return value = b_.constant(type, operand(scalar, random, /*is_tame=*/true));
      case Guard::kBool: fits_ &= scalar == Scalar::kBool; break;
      case Guard::kAny: break;
    }
    const size_t group = std::ranges::find(kScalars, scalar) - kScalars.begin();
    return value = b_.function().params(kFunctionScope)[group * kMaxRuleNames + name.name];
  }

  Scalar operand_scalar(const Pattern& operation, size_t position, Scalar result) const {
    switch (info_of(operation.op).signature) {
      case Signature::kInts:
      case Signature::kBitwise:
      case Signature::kFloats: return result;
      case Signature::kChoice: return position == 0 ? Scalar::kBool : result;
      case Signature::kSameWidth: return result == typing_.inner ? typing_.outer : typing_.inner;
      default: return typing_.inner;
    }
  }

  Value build(const Pattern& pattern, Scalar scalar) {
    const Type type(scalar, typing_.components);
    switch (pattern.kind) {
      case Kind::kName: return build_name(pattern, type);
      case Kind::kLiteral: return b_.constant(type, literal_bits(scalar, pattern.literal));
      case Kind::kUndef: return b_.undef(type);
      case Kind::kOperation: break;
    }
    Values operands;
    for (const Pattern& operand : pattern.operands) {
      operands.push_back(build(operand, operand_scalar(pattern, operands.size(), scalar)));
    }
    return b_.emit(pattern.op, type, operands, Accuracy{b_.is_exact()});
  }

  // All components are alike.
  uint64_t compute(Value value, const Bindings& random, bool is_tame) const {
    const Function& function = b_.function();
    const Scalar scalar = function.type(value).scalar();
    if (const auto bits = function.constant(value)) return *bits;
    if (function.op(value) == Op::kParam) {
      return operand(scalar, random[(index_of(value) - 1) % kMaxRuleNames], is_tame);
    }
    std::array<uint64_t, 3> bits{};
    const auto operands = function.operands(value);
    for (size_t i = 0; i < operands.size(); ++i) {
      // An undef may be anything, so let it be the other choice.
      const bool is_undef = function.op(operands[i]) == Op::kUndef;
      bits[i] = compute(operands[is_undef ? 3 - i : i], random, is_tame);
    }
    return evaluate(function.op(value), scalar, function.type(operands[0]).scalar(), bits);
  }

  const Typing typing_;
  const Bindings constants_;
  Builder b_;
  std::array<Value, kMaxRuleNames> named_ = {kNoValue, kNoValue, kNoValue, kNoValue};
  bool fits_ = true;
  Value root_ = kNoValue;
};

class EveryRule : public testing::TestWithParam<std::string_view> {
 protected:
  static const Rule& find_rule() {
    for (size_t op = 0; op < kOps.size(); ++op) {
      for (const Rule& rule : rules_for(static_cast<Op>(op))) {
        if (rule.text == GetParam()) return rule;
      }
    }
    internal_error("the rule was not read");
  }

  Bindings random_bindings() { return {random_(), random_(), random_(), random_()}; }

  void expect_agreement(Scalar scalar, uint64_t before, uint64_t after) const {
    const double real = decode_float(scalar, before);
    if (std::isnan(real)) {
      EXPECT_TRUE(std::isnan(decode_float(scalar, after)));
    } else if (rule_.inexact) {
      EXPECT_NEAR(decode_float(scalar, after), real,
                  std::abs(real) * (scalar == Scalar::kF16 ? 0x1p-8 : 0x1p-21));
    } else {
      EXPECT_EQ(after, before);
    }
  }

  void check(Typing typing) {
    const Bindings constants = random_bindings();
    Instance plain(rule_, typing, constants, Simplification::kNone);
    const Instance simplified(rule_, typing, constants, Simplification::kFull);
    ASSERT_TRUE(simplified.is_valid());
    ASSERT_EQ(simplified.type(), plain.type());
    for (int run = 0; run < 24 && !HasFailure(); ++run) {
      // Equal operands are an edge case too.
      Bindings operands = random_bindings();
      if (run % 6 == 0) operands[1] = operands[0];
      expect_agreement(typing.outer, plain.result(operands, rule_.inexact),
                       simplified.result(operands, rule_.inexact));
    }
    EXPECT_TRUE(plain.is_rewritten({.exact = !rule_.inexact}));
    if (rule_.inexact) EXPECT_FALSE(plain.is_rewritten({.exact = true}));
  }

  const Rule& rule_ = find_rule();
  std::mt19937_64 random_{1};
};

TEST_P(EveryRule, FiresAndKeepsTheResult) {
  int typings = 0;
  for (const Scalar outer : kScalars) {
    for (const Scalar inner : kScalars) {
      if (!Instance(rule_, {outer, inner, 1}, {}, Simplification::kNone).is_valid()) continue;
      SCOPED_TRACE(std::string(GetParam()) + " at " + name_of(Type(outer)) + " and " +
                   name_of(Type(inner)));
      ++typings;
      for (uint32_t round = 0; round < 12 && !HasFailure(); ++round)
        check({outer, inner, 1 + round % 3});
    }
  }
  EXPECT_GT(typings, 0) << GetParam() << " fits no type";
}

INSTANTIATE_TEST_SUITE_P(Rules, EveryRule, testing::ValuesIn(kRules));

}  // namespace
}  // namespace kiln::ir
