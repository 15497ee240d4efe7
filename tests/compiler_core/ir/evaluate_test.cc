#include "compiler_core/ir/evaluate.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "compiler_core/ir/portable_math.h"
#include "tests/support/awkward_values.h"

namespace kiln::ir {
namespace {

struct Known {
  Op op;
  Type to;
  Type from;
  std::array<uint64_t, 3> operands;
  uint64_t result;
};

constexpr uint64_t kOnes = ~uint64_t{0};
constexpr uint64_t kTop = uint64_t{1} << 63U;

TEST(Evaluate, GivesKnownAnswers) {
  const auto known = std::to_array<Known>({
      {Op::kImul, kI8, kI8, {16, 17}, 16},
      {Op::kUmulHigh, kI64, kI64, {kOnes, kOnes}, kOnes - 1},
      {Op::kSmulHigh, kI64, kI64, {kTop, 2}, kOnes},
      {Op::kSmulHigh, kI16, kI16, {0x8000, 0x8000}, 0x4000},
      {Op::kSdiv, kI8, kI8, {0xf9, 2}, 0xfd},
      {Op::kSrem, kI8, kI8, {0xf9, 2}, 0xff},
      {Op::kSdiv, kI64, kI64, {kTop, kOnes}, kTop},
      {Op::kSrem, kI64, kI64, {kTop, kOnes}, 0},
      {Op::kIabs, kI16, kI16, {0x8000}, 0x8000},
      {Op::kShl, kI32, kI32, {1, 33}, 2},
      {Op::kSshr, kI8, kI8, {0x80, 7}, 0xff},
      {Op::kBitReverse, kI16, kI16, {3}, 0xc000},
      {Op::kFindLsb, kI8, kI8, {0}, 0xff},
      {Op::kFindMsb, kI32, kI32, {0}, 0xffffffff},
      {Op::kFindMsb, kI64, kI64, {kTop}, 63},
      {Op::kInot, kBool, kBool, {1}, 0},
      {Op::kSlt, kBool, kI8, {0x80, 0}, 1},
      {Op::kSresize, kI32, kI8, {0x80}, 0xffffff80},
      {Op::kFtos, kI8, kF32, {0xbfc00000}, 0xff},
      // Through a double, this would round to a tie and then down.
      {Op::kUtof, kF32, kI64, {kTop + (uint64_t{1} << 39U) + 1}, 0x5f000001},
      {Op::kFresize, kF16, kF32, {0x477ff000}, 0x7c00},
      {Op::kFresize, kF32, kF16, {1}, 0x33800000},
      {Op::kRoundEven, kF16, kF16, {0x4100}, 0x4000},
      {Op::kFmin, kF16, kF16, {0x7e00, 0x3c00}, 0x3c00},
      {Op::kFne, kBool, kF16, {0x7e00, 0x7e00}, 1},
  });
  for (const Known& answer : known) {
    EXPECT_EQ(evaluate(answer.op, answer.to.scalar(), answer.from.scalar(), answer.operands),
              answer.result)
        << name_of(answer.op);
  }
}

template <typename Float>
void compare_with_the_host(Scalar scalar) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    std::array<uint64_t, 3> bits{};
    for (uint64_t& operand : bits) operand = test::awkward_bits(scalar, random());
    const auto operand = [&](size_t at) {
      return static_cast<Float>(decode_float(scalar, bits[at]));
    };
    const Float a = operand(0);
    const Float b = operand(1);
    const auto answers =
        std::to_array<std::pair<Op, Float>>({{Op::kFadd, a + b},
                                             {Op::kFsub, a - b},
                                             {Op::kFmul, a * b},
                                             {Op::kFdiv, a / b},
                                             {Op::kFfma, std::fma(a, b, operand(2))},
                                             {Op::kSqrt, std::sqrt(a)},
                                             {Op::kFloor, std::floor(a)},
                                             {Op::kCeil, std::ceil(a)},
                                             {Op::kTrunc, std::trunc(a)},
                                             {Op::kRoundEven, std::rint(a)}});
    for (const auto& [op, answer] : answers) {
      ASSERT_EQ(evaluate(op, scalar, scalar, bits), encode_float(scalar, answer))
          << name_of(op) << " " << a << " " << b;
    }
  }
}

TEST(Evaluate, RoundsFloatsAsTheHostDoes) {
  compare_with_the_host<float>(Scalar::kF32);
  compare_with_the_host<double>(Scalar::kF64);
}

TEST(Evaluate, IdentitiesChangeNothing) {
  std::mt19937_64 random(1);
  for (const Scalar scalar : {Scalar::kI8, Scalar::kI16, Scalar::kI32, Scalar::kI64}) {
    for (const Op op : {Op::kIadd, Op::kImul, Op::kIand, Op::kIor, Op::kIxor, Op::kUmin, Op::kUmax,
                        Op::kSmin, Op::kSmax}) {
      for (int i = 0; i < 200; ++i) {
        const uint64_t bits = test::awkward_bits(scalar, random());
        ASSERT_EQ(evaluate(op, scalar, scalar, {bits, identity_of(op, scalar)}), bits)
            << name_of(op);
      }
    }
  }
}

TEST(PortableMath, AgreesWithLibm) {
  constexpr double kError = 4e-15;
  for (int step = -27000; step < 27000; ++step) {
    const double x = step * 0.0371;
    const double power = std::exp2(x);
    ASSERT_NEAR(portable_exp2(x), power, kError * power) << x;
    ASSERT_NEAR(portable_log2(power), std::log2(power), kError * std::abs(x)) << x;
    for (const double angle : {x / 300, x, x * 1e6}) {
      ASSERT_NEAR(portable_sin(angle), std::sin(angle), kError) << angle;
      ASSERT_NEAR(portable_cos(angle), std::cos(angle), kError) << angle;
    }
  }
}

TEST(PortableMath, KeepsSpecialValues) {
  EXPECT_EQ(portable_exp2(10), 1024);
  EXPECT_EQ(portable_exp2(INFINITY), INFINITY);
  EXPECT_EQ(portable_exp2(-INFINITY), 0);
  EXPECT_EQ(portable_log2(0x1p-1074), -1074);
  EXPECT_EQ(portable_log2(0), -INFINITY);
  EXPECT_TRUE(std::signbit(portable_sin(-0.0)));
  EXPECT_EQ(portable_cos(0), 1);
  EXPECT_LE(std::abs(portable_sin(1e300)), 1);
  for (const double nan :
       {portable_log2(-1), portable_exp2(NAN), portable_sin(INFINITY), portable_cos(NAN)}) {
    EXPECT_TRUE(std::isnan(nan));
  }
}

}  // namespace
}  // namespace kiln::ir
