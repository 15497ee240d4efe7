#include "compiler_core/interp/precision.h"

#include <algorithm>
#include <cmath>

#include "compiler_core/ir/evaluate.h"

namespace kiln::interp {
namespace {

using ir::Op;
using ir::Scalar;
using ir::Signature;

double operand_of(const Calculation& calculation, size_t position) {
  return ir::decode_float(calculation.from, calculation.operands[position]);
}

// One unit in the last place.
double ulp(Scalar scalar, double value) {
  if (value == 0 || !std::isfinite(value)) return 0;
  const int exponent = std::ilogb(value);
  if (scalar == Scalar::kF16) return std::ldexp(1, std::max(exponent, -14) - 10);
  return std::ldexp(1, exponent - (scalar == Scalar::kF32 ? 23 : 52));
}

// A result that needed no rounding is the same everywhere, fused or not.
bool was_rounded(const Calculation& calculation, double result) {
  // With nothing wider to compare against, a short mantissa stands for an exact result.
  if (calculation.to == Scalar::kF64) return result != static_cast<float>(result);
  std::array<uint64_t, 3> operands = calculation.operands;
  Scalar from = calculation.from;
  if (ir::is_float(from)) {
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = ir::encode_float(Scalar::kF64, operand_of(calculation, i));
    }
    from = Scalar::kF64;
  }
  if (calculation.op == Op::kFresize) return result != operand_of(calculation, 0);
  return result !=
         ir::decode_float(Scalar::kF64, ir::evaluate(calculation.op, Scalar::kF64, from, operands));
}

// It may be a product and a sum, each rounded.
double fma_bound(const Calculation& fma, double result) {
  Calculation multiply = fma;
  multiply.op = Op::kFmul;
  const double product =
      ir::decode_float(fma.to, ir::evaluate(Op::kFmul, fma.to, fma.from, fma.operands));
  return error_bound(multiply, product) + (was_rounded(fma, result) ? ulp(fma.to, result) : 0);
}

double log2_bound(Scalar scalar, double x) {
  const double near_one = scalar == Scalar::kF16 ? 0x1p-7 : 0x1p-21;
  return x >= 0.5 && x <= 2 ? near_one : 3 * ulp(scalar, std::log2(x));
}

double exp2_bound(Scalar scalar, double x, double result) {
  return (3 + 2 * std::abs(x)) * ulp(scalar, result);
}

double pow_bound(Scalar scalar, double x, double y, double result) {
  if (x <= 0) return 0;
  const double exponent = y * std::log2(x);
  const double exponent_error = std::abs(y) * log2_bound(scalar, x) + ulp(scalar, exponent);
  return exp2_bound(scalar, exponent, result) + std::abs(result) * exponent_error;
}

bool fits_integer(const Calculation& calculation) {
  const double whole = std::trunc(operand_of(calculation, 0));
  const double range = std::ldexp(1, static_cast<int>(ir::bits_of(calculation.to)));
  return calculation.op == Op::kFtou ? whole >= 0 && whole < range
                                     : whole >= -range / 2 && whole < range / 2;
}

// Unless told to be exact, an implementation may assume that there are no NaNs or infinities.
bool meets_special_value(const Calculation& calculation, uint64_t result) {
  if (calculation.accuracy.exact || !reads_floats(calculation.op)) return false;
  for (size_t i = 0; i < ir::info_of(calculation.op).operands; ++i) {
    if (std::isnan(operand_of(calculation, i))) return true;
  }
  return ir::has(calculation.op, ir::kRounds | ir::kApproximate) &&
         !std::isfinite(ir::decode_float(calculation.to, result));
}

}  // namespace

bool reads_floats(Op op) {
  const Signature signature = ir::info_of(op).signature;
  return signature == Signature::kFloats || signature == Signature::kCompareFloats ||
         signature == Signature::kFloatToFloat || signature == Signature::kFloatToInt;
}

bool gives_floats(Op op) {
  const Signature signature = ir::info_of(op).signature;
  return signature == Signature::kFloats || signature == Signature::kFloatToFloat ||
         signature == Signature::kIntToFloat;
}

bool is_unspecified(const Calculation& calculation, uint64_t result) {
  const auto& [a, b, c] = calculation.operands;
  switch (calculation.op) {
    case Op::kUdiv:
    case Op::kUrem: return b == 0;
    case Op::kSdiv:
    case Op::kSrem:
      return b == 0 || (a == ir::sign_bit(calculation.to) && b == ir::mask_of(calculation.to));
    case Op::kFtou:
    case Op::kFtos: return !fits_integer(calculation);
    case Op::kPow: {
      const double base = operand_of(calculation, 0);
      if (base < 0 || (base == 0 && operand_of(calculation, 1) <= 0)) return true;
      break;
    }
    default: break;
  }
  return meets_special_value(calculation, result);
}

double error_bound(const Calculation& calculation, double result) {
  const Scalar scalar = calculation.to;
  const double unit = ulp(scalar, result);
  const auto operand = [&](size_t position) { return operand_of(calculation, position); };
  const auto size = [&](size_t position) { return std::abs(operand(position)); };
  switch (calculation.op) {
    case Op::kFadd:
    case Op::kFsub:
    case Op::kFmul:
    case Op::kFresize:
    case Op::kUtof:
    case Op::kStof: return was_rounded(calculation, result) ? unit : 0;
    case Op::kFfma: return fma_bound(calculation, result);
    // It may be worked out as a + (b - a) * c.
    case Op::kFlerp:
      return size(2) == 0 ? 0 : 2 * ulp(scalar, (size(0) + size(1)) * std::max(size(2), 1.0));
    case Op::kFdiv: return size(1) == std::exp2(std::ilogb(size(1))) ? 0 : 2.5 * unit;
    case Op::kSqrt:
    case Op::kRsqrt: return 2 * unit;
    case Op::kExp2: return exp2_bound(scalar, operand(0), result);
    case Op::kLog2: return log2_bound(scalar, operand(0));
    case Op::kPow: return pow_bound(scalar, operand(0), operand(1), result);
    // Vulkan allows 2^-11 within one turn, and anything beyond it.
    case Op::kSin:
    case Op::kCos: return 4 * ulp(scalar, 1) + ulp(scalar, operand(0));
    default: return 0;
  }
}

double rearrangement_bound(const Calculation& calculation, double result) {
  const Op op = calculation.op;
  if (op != Op::kFadd && op != Op::kFsub && op != Op::kFmul && op != Op::kFfma) return 0;
  const double a = operand_of(calculation, 0);
  const double b = operand_of(calculation, 1);
  const double size = op == Op::kFadd || op == Op::kFsub
                          ? std::max({std::abs(a), std::abs(b), std::abs(result)})
                          : result;
  const double unit = ulp(calculation.to, size);
  // Numbers of few bits, such as small integers, combine exactly in any order.
  const auto is_short = [&](double value) {
    return value == 0 || std::fmod(value, 256 * ulp(calculation.to, value)) == 0;
  };
  return a == 0 || b == 0 || (is_short(a) && is_short(b) && is_short(result)) ? 0 : unit;
}

}  // namespace kiln::interp
