// Integer code for doubles must give the very bits that the interpreter's arithmetic does.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "compiler_core/ir/evaluate.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"
#include "tests/support/awkward_values.h"

namespace kiln::passes {
namespace {

using namespace ir;
using Inputs = std::array<uint64_t, 3>;

constexpr int kTrials = 3000;

struct Case {
  Op op;
  Scalar to = Scalar::kF64;
  Scalar from = Scalar::kF64;
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const Op op :
       {Op::kFadd, Op::kFsub, Op::kFmul, Op::kFfma, Op::kFdiv, Op::kSqrt, Op::kRsqrt, Op::kFneg,
        Op::kFabs, Op::kFmin, Op::kFmax, Op::kFloor, Op::kCeil, Op::kTrunc, Op::kRoundEven}) {
    cases.push_back({op});
  }
  for (const Op op : {Op::kFeq, Op::kFne, Op::kFlt, Op::kFle}) cases.push_back({op, Scalar::kBool});
  for (const Scalar other : {Scalar::kF16, Scalar::kF32})
    cases.insert(cases.end(), {{Op::kFresize, other}, {.op = Op::kFresize, .from = other}});
  for (const Scalar other : {Scalar::kI8, Scalar::kI16, Scalar::kI32, Scalar::kI64}) {
    cases.insert(cases.end(), {{Op::kFtou, other},
                               {Op::kFtos, other},
                               {.op = Op::kUtof, .from = other},
                               {.op = Op::kStof, .from = other}});
  }
  return cases;
}

// A function of the case's one operation, lowered.
Function lowered(const Case& each, Doubles native) {
  Builder b(Types(info_of(each.op).operands, each.from));
  Values operands;
  for (const Value param : b.function().params(kFunctionScope)) operands.push_back(param);
  b.break_to(kFunctionScope, {b.emit(each.op, each.to, operands, Accuracy{true})});
  Shader shader;
  shader.add(b.finish());
  lower_doubles(shader, native);
  return shader.entry();
}

// With constant operands, the code folds to its result.
uint64_t run(const Function& function, Scalar from, const Inputs& inputs) {
  Builder b;
  Values arguments;
  for (size_t i = 0; i < function.params(kFunctionScope).size(); ++i)
    arguments.push_back(b.constant(from, inputs[i]));
  Rewriter(b, function).run(b.begin_block(), arguments);
  return b.constant_of(b.end().front()).value();
}

// Makes each estimate in f32 wrong by some ulps, as a machine's may be.
Function with_estimates_off(const Function& function, int ulps) {
  Shader shader;
  shader.add(function);
  lower_operations(shader, {[&](Builder& b, const Operation& operation) -> Lowered {
                     if (operation.op != Op::kFdiv && operation.op != Op::kRsqrt)
                       return std::nullopt;
                     return b.bitcast(
                         Scalar::kF32,
                         b.iadd(b.bitcast(Scalar::kI32, b.emit(operation)), b.i32(ulps)));
                   }});
  return shader.entry();
}

class Samples {
 public:
  Inputs next(const Case& each) {
    Inputs inputs = {number(each.from), number(each.from), number(each.from)};
    if (each.from != Scalar::kF64 || random_() % 2 == 0) return inputs;
    // Relate them, so that terms cancel, and roots and quotients are exact or nearly so.
    const auto near = [&](uint64_t bits) { return bits + random_() % 5 - 2; };
    const uint64_t product = evaluate(Op::kFmul, Scalar::kF64, Scalar::kF64, inputs);
    const uint64_t sign = random_() << 63U;
    const uint64_t scale = (random_() % 2 == 0 ? 0 : random_() % 128 - 64) << 52U;
    switch (each.op) {
      case Op::kFfma: return {inputs[0], inputs[1], (near(product) + scale) ^ sign};
      case Op::kFdiv: return {near(product), inputs[1]};
      case Op::kSqrt:
        return {near(evaluate(Op::kFmul, Scalar::kF64, Scalar::kF64, {inputs[0], inputs[0]}))};
      default: return {inputs[0], (near(inputs[0]) + scale) ^ sign};
    }
  }

 private:
  // Long runs of ones and zeros find the faults of carries and rounding.
  uint64_t digits() {
    if (random_() % 4 == 0) return random_() & ~uint64_t{0} << random_() % 64;
    if (random_() % 4 == 0) return random_();
    uint64_t bits = 0;
    for (uint64_t edges = random_() % 4; edges > 0; --edges) bits ^= ~uint64_t{0} << random_() % 64;
    return bits;
  }

  uint64_t number(Scalar scalar) {
    if (random_() % 8 == 0) return test::awkward_bits(scalar, random_());
    if (scalar != Scalar::kF64) return digits() & mask_of(scalar);
    // Where doubles, their products, floats, halves and integers begin and end.
    constexpr auto kExponents = std::to_array<int64_t>(
        {0, 0, 512, 880, 897, 1005, 1023, 1023, 1038, 1054, 1075, 1086, 1150, 1535, 2047});
    const int64_t spread = random_() % 2 == 0 ? 2 : 30;
    const int64_t step = static_cast<int64_t>(random_() % (2 * spread + 1)) - spread;
    const uint64_t exponent =
        std::clamp<int64_t>(kExponents[random_() % kExponents.size()] + step, 0, 2047);
    return random_() << 63U | exponent << 52U |
           digits() >> 12U >> (random_() % 4 == 0 ? random_() % 52 : 0);
  }

  std::mt19937_64 random_{64};
};

void expect_exact(const Case& each, const Function& function) {
  const auto is_nan = [&](uint64_t bits) { return std::isnan(decode_float(each.to, bits)); };
  Samples samples;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Inputs inputs = samples.next(each);
    const uint64_t got = run(function, each.from, inputs);
    const uint64_t wanted = evaluate(each.op, each.to, each.from, inputs);
    ASSERT_TRUE(got == wanted || (is_nan(got) && is_nan(wanted)))
        << name_of(each.op) << " from " << name_of(each.from) << " to " << name_of(each.to)
        << std::hex << " of " << inputs[0] << ", " << inputs[1] << ", " << inputs[2] << " gave "
        << got << ", not " << wanted;
  }
}

bool computes_with_doubles(const Function& function) {
  for (const Value value : function.all()) {
    if (is_alu(function.op(value)) && function.op(value) != Op::kBitcast &&
        (function.type(value) == kF64 || function.type(function.operand(value, 0)) == kF64)) {
      return true;
    }
  }
  return false;
}

TEST(LowerDoubles, GivesTheInterpretersBitsWithNoDoubles) {
  for (const Case& each : all_cases()) {
    const Function function = lowered(each, Doubles::kNone);
    EXPECT_FALSE(computes_with_doubles(function)) << name_of(each.op);
    expect_exact(each, function);
  }
}

TEST(LowerDoubles, BearsEstimatesThatAreOffByFourUlps) {
  for (const Op op : {Op::kFdiv, Op::kSqrt}) {
    for (const int ulps : {-4, 4})
      expect_exact({op}, with_estimates_off(lowered({op}, Doubles::kNone), ulps));
  }
}

TEST(LowerDoubles, LeavesWhatABasicMachineHas) {
  for (const Case& each :
       {Case{Op::kFfma}, Case{Op::kFlt, Scalar::kBool}, Case{Op::kFtos, Scalar::kI32}})
    EXPECT_TRUE(lowered(each, Doubles::kBasic).contains(each.op)) << name_of(each.op);
  for (const Case& each : {Case{Op::kFdiv}, Case{Op::kFloor}, Case{Op::kFtos, Scalar::kI64}})
    EXPECT_FALSE(computes_with_doubles(lowered(each, Doubles::kBasic))) << name_of(each.op);
}

}  // namespace
}  // namespace kiln::passes
