// For machines with no special-function unit. The polynomials are minimax fits, with the error
// given beside each. Denormals count as zero, as Vulkan allows.

#include <bit>
#include <limits>
#include <numbers>
#include <ranges>

#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Adding this rounds a float to an integer, and leaves that integer in the sum's low bits.
constexpr double kRounder = 0x1.8p23;
constexpr uint32_t kMantissaBits = 23;

// (2^x - 1) / x for |x| <= 1/2. Relative error of 2^x: 2e-9.
constexpr std::array kExp2 = {0.6931472029,   0.2402264791,   0.0555033247,
                              0.009618437364, 0.001339887489, 0.0001535336118};
// log2(1 + x) / x for 1 + x between sqrt(1/2) and sqrt(2). Relative error: 3e-8.
constexpr std::array kLog2 = {1.442695004,   -0.7213473469, 0.4809106431,
                              -0.3607036765, 0.2879162379,  -0.2389449564,
                              0.2157158472,  -0.2072689087, 0.1258353274};
// (sin(x) / x - 1) / x^2, in x^2, for |x| <= pi/2. Relative error of the sine: 5e-9.
constexpr std::array kSine = {-0.1666666044, 0.008333087438, -0.0001981105325, 2.608789242e-06};

Value polynomial(Builder& b, std::span<const double> coefficients, Value x) {
  Value sum = kNoValue;
  for (const double coefficient : std::views::reverse(coefficients)) {
    sum = sum == kNoValue ? b.f32(coefficient) : b.ffma(sum, x, b.f32(coefficient));
  }
  return sum;
}

Value as_bits(Builder& b, Value real) { return b.bitcast(Scalar::kI32, real); }
Value as_real(Builder& b, Value bits) { return b.bitcast(Scalar::kF32, bits); }

Value build_exp2(Builder& b, Value x) {
  // Unlike fmin, this passes a NaN on.
  const Value capped = b.select(b.flt(b.f32(128), x), b.f32(128), x);
  const Value shifted = b.fadd(capped, b.f32(kRounder));
  const Value rest = b.fsub(capped, b.fsub(shifted, b.f32(kRounder)));
  const Value mantissa = b.ffma(polynomial(b, kExp2, rest), rest, b.f32(1));
  const Value exponent = b.shl(as_bits(b, shifted), b.i32(kMantissaBits));
  return b.select(b.flt(x, b.f32(-126)), b.f32(0),
                  as_real(b, b.iadd(as_bits(b, mantissa), exponent)));
}

Value build_log2(Builder& b, Value x) {
  const Value root_half = b.i32(std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2));
  const Value exponent = b.sshr(b.isub(as_bits(b, x), root_half), b.i32(kMantissaBits));
  const Value mantissa = as_real(b, b.isub(as_bits(b, x), b.shl(exponent, b.i32(kMantissaBits))));
  const Value rest = b.fsub(mantissa, b.f32(1));
  Value result = b.ffma(polynomial(b, kLog2, rest), rest, b.stof(Scalar::kF32, exponent));
  result = b.select(b.flt(x, b.f32(std::numeric_limits<float>::min())), b.f32(-kInfinity), result);
  result = b.select(b.flt(x, b.f32(0)), b.f32(std::numeric_limits<double>::quiet_NaN()), result);
  return b.select(b.flt(x, b.f32(kInfinity)), result, x);
}

// sin(x + phase * pi), from sin(r + k * pi) = (-1)^k sin(r).
Value build_sine(Builder& b, Value x, double phase) {
  constexpr double kPiHigh = std::numbers::pi_v<float>;
  const Value inverse_pi = b.f32(std::numbers::inv_pi);
  const Value shifted = phase == 0 ? b.ffma(x, inverse_pi, b.f32(kRounder))
                                   : b.fadd(b.ffma(x, inverse_pi, b.f32(phase)), b.f32(kRounder));
  Value half_turns = b.fsub(shifted, b.f32(kRounder));
  if (phase != 0) half_turns = b.fsub(half_turns, b.f32(phase));
  const Value rest =
      b.ffma(half_turns, b.f32(kPiHigh - std::numbers::pi), b.ffma(half_turns, b.f32(-kPiHigh), x));

  const Value square = b.fmul(rest, rest);
  const Value sign = b.shl(as_bits(b, shifted), b.i32(31));
  const Value signed_rest = as_real(b, b.ixor(as_bits(b, rest), sign));
  const Value sine = b.ffma(b.fmul(signed_rest, square), polynomial(b, kSine, square), signed_rest);
  // The reduction fails past 2^23, where the result must still lie between -1 and 1.
  return b.select(b.flt(b.f32(9), square), b.f32(0), sine);
}

Value build(Builder& b, const Operation& operation) {
  switch (operation.op) {
    case Op::kExp2: return build_exp2(b, operation[0]);
    case Op::kLog2: return build_log2(b, operation[0]);
    case Op::kPow: return build_exp2(b, b.fmul(build_log2(b, operation[0]), operation[1]));
    default: return build_sine(b, operation[0], operation.op == Op::kCos ? 0.5 : 0);
  }
}

}  // namespace

Lowered lower_transcendentals(Builder& b, const Operation& operation) {
  if (!has(operation.op, kApproximate) || operation.type.scalar() != Scalar::kF32)
    return std::nullopt;
  const bool was_exact = b.set_exact(true);
  const Value result = build(b, operation);
  b.set_exact(was_exact);
  return result;
}

}  // namespace kiln::passes
