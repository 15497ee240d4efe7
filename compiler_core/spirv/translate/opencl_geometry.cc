// OpenCL.std's geometric functions. But for the fast_ ones, they scale a vector whose squares would
// overflow or vanish.

#include <cmath>

#include "compiler_core/spirv/translate/elementary.h"
#include "compiler_core/spirv/translate/matrices.h"
#include "compiler_core/spirv/translate/opencl.h"

namespace kiln::spirv::to_ir {
namespace {

using enum OpenCLLIB::Entrypoints;

struct Scaled {
  Value vector;
  // What restores it.
  Value factor;
};

Scaled scale_into_range(Builder& b, Value x) {
  const Scalar scalar = scalar_of(b, x);
  const int bias = exponent_bias(scalar);
  const auto power = [&](int exponent) { return b.real(scalar, std::ldexp(1, exponent)); };
  const Value square = b.fdot(x, x);
  const Value is_huge = b.feq(square, b.real(scalar, kInfinity));
  const Value is_tiny = b.flt(square, power(static_cast<int>(fraction_bits(scalar)) + 4 - bias));
  const auto factor = [&](int direction) {
    return b.select(is_huge, power(-direction * (bias / 2 + 3)),
                    b.select(is_tiny, power(direction * (bias * 3 / 4)), power(0)));
  };
  return {b.fmul(x, factor(1)), factor(-1)};
}

Value length(Builder& b, Value x) {
  if (!b.type(x).is_vector()) return b.fabs(x);
  const Scaled scaled = scale_into_range(b, x);
  return b.fmul(b.sqrt(b.fdot(scaled.vector, scaled.vector)), scaled.factor);
}

Value fast_length(Builder& b, Value x) {
  const Inexactly inexactly(b);
  return b.sqrt(b.fdot(x, x));
}

// A zero vector stays as it is.
Value divide_by_length(Builder& b, Value x) {
  const Value square = b.fdot(x, x);
  return b.fmul(x,
                b.select(b.feq(square, real_like(b, x, 0)), real_like(b, x, 1), b.rsqrt(square)));
}

// Beside an infinity, finite components count as zero.
Value normalise(Builder& b, Value x) {
  const Value infinities = is_infinite(b, x);
  const Value direction = b.select(infinities, float_sign(b, x), b.fmul(x, real_like(b, x, 0)));
  const Value finite = b.select(fold_components(b, Op::kIor, infinities), direction, x);
  return divide_by_length(b, scale_into_range(b, finite).vector);
}

Value fast_normalise(Builder& b, Value x) {
  const Inexactly inexactly(b);
  return divide_by_length(b, x);
}

Value cross(Frame& frame, Value x, Value y) {
  Builder& b = frame.b;
  const Value product = cross_product(frame, with_components(b, x, 3), with_components(b, y, 3));
  return with_components(b, product, b.type(x).components());
}

}  // namespace

Value build_opencl_geometric(Frame& frame, OpenClFunction function, const Values& operands) {
  Builder& b = frame.b;
  // Halves have too little range to scale in.
  const Scalar scalar = scalar_of(b, operands[0]);
  const auto wide = [&](size_t position) {
    return scalar == Scalar::kF16 ? b.fresize(Scalar::kF32, operands[position])
                                  : operands[position];
  };
  const auto narrow = [&](Value result) { return b.fresize(scalar, result); };
  switch (function) {
    case Cross: return narrow(cross(frame, wide(0), wide(1)));
    case Length: return narrow(length(b, wide(0)));
    case Distance: return narrow(length(b, b.fsub(wide(0), wide(1))));
    case Normalize: return narrow(normalise(b, wide(0)));
    case Fast_length: return narrow(fast_length(b, wide(0)));
    case Fast_distance: return narrow(fast_length(b, b.fsub(wide(0), wide(1))));
    case Fast_normalize: return narrow(fast_normalise(b, wide(0)));
    default: return ir::kNoValue;
  }
}

}  // namespace kiln::spirv::to_ir
