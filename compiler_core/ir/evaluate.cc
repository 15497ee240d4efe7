// Floats of every width are computed as doubles and then rounded. A double has over twice the
// digits of the narrower types, so for + - * / and sqrt that equals rounding once.

#include "compiler_core/ir/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler_core/ir/portable_math.h"
#include "compiler_core/support/refusal.h"

namespace kiln::ir {
namespace {

using Wide = __uint128_t;

struct Operand {
  Operand(Scalar scalar, uint64_t bits)
      : u(bits), s(sign_extend(scalar, bits)), f(decode_float(scalar, bits)) {}

  uint64_t u;
  int64_t s;
  double f;
};

uint64_t reversed(uint64_t bits) { return __builtin_bitreverse64(bits); }

double fused(double a, double b, double c, Scalar to) {
  if (to != Scalar::kF32) return std::fma(a, b, c);
  return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
}

// Going through a double would round a 64-bit integer twice.
double rounded(std::integral auto value, Scalar to) {
  return to == Scalar::kF32 ? static_cast<float>(value) : static_cast<double>(value);
}

uint64_t saturated_unsigned(double value, Scalar to) {
  if (!(value > 0)) return 0;
  const double limit = 2 * static_cast<double>(sign_bit(to));
  return value >= limit ? mask_of(to) : static_cast<uint64_t>(value);
}

uint64_t saturated_signed(double value, Scalar to) {
  if (std::isnan(value)) return 0;
  const auto limit = static_cast<double>(sign_bit(to));
  if (value >= limit) return sign_bit(to) - 1;
  return value <= -limit ? sign_bit(to) : static_cast<uint64_t>(static_cast<int64_t>(value));
}

uint64_t pack(Scalar to, double value) { return encode_float(to, value); }
uint64_t pack(Scalar to, std::integral auto value) {
  return static_cast<uint64_t>(value) & mask_of(to);
}

}  // namespace

double decode_float(Scalar scalar, uint64_t bits) {
  switch (scalar) {
    case Scalar::kF16: return static_cast<double>(std::bit_cast<_Float16>(uint16_t(bits)));
    case Scalar::kF32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Scalar::kF64: return std::bit_cast<double>(bits);
    default: return 0;
  }
}

uint64_t encode_float(Scalar scalar, double value) {
  // Chosen as an integer: a C++ compiler may take one NaN for another, and hosts differ in its
  // sign.
  if (std::isnan(value)) {
    if (scalar == Scalar::kF16) return 0x7e00;
    return scalar == Scalar::kF32 ? 0x7fc0'0000 : 0x7ff8'0000'0000'0000;
  }
  if (scalar == Scalar::kF16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (scalar == Scalar::kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(value);
}

uint64_t evaluate(Op op, Scalar to, Scalar from, const std::array<uint64_t, 3>& operands) {
  const Operand a(from, operands[0]);
  const Operand b(from, operands[1]);
  const Operand c(from, operands[2]);
  switch (op) {
    // NOLINTBEGIN(bugprone-branch-clone)
#define KILN_OP(...)
#define KILN_ALU(op, name, operands, signature, flags, ...) \
  case Op::op: return pack(to, __VA_ARGS__);
#include "compiler_core/ir/ops.def"
    // NOLINTEND(bugprone-branch-clone)
    default: internal_error("cannot evaluate " + std::string(name_of(op)));
  }
}

uint64_t identity_of(Op op, Scalar scalar) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case Op::kIadd:
    case Op::kFadd:
    case Op::kIor:
    case Op::kIxor:
    case Op::kUmax: return 0;
    case Op::kImul: return 1;
    case Op::kIand:
    case Op::kUmin: return mask_of(scalar);
    case Op::kSmin: return sign_bit(scalar) - 1;
    case Op::kSmax: return sign_bit(scalar);
    case Op::kFmul: return encode_float(scalar, 1);
    case Op::kFmin: return encode_float(scalar, kInfinity);
    case Op::kFmax: return encode_float(scalar, -kInfinity);
    default: refuse_invalid(std::string(name_of(op)) + " cannot reduce");
  }
}

}  // namespace kiln::ir
