// OpenCL.std's maths and common functions.

#include <cmath>
#include <numbers>

#include "compiler_core/spirv/translate/elementary.h"
#include "compiler_core/spirv/translate/opencl.h"

namespace kiln::spirv::to_ir {
namespace {

using enum OpenCLLIB::Entrypoints;
using ir::Routine;
using std::numbers::pi;

template <typename To>
struct Mapping {
  OpenClFunction function;
  To to;
};

template <typename To, size_t kSize>
std::optional<To> look_up(const Mapping<To> (&table)[kSize], OpenClFunction function) {
  const auto* found = std::ranges::find(table, function, &Mapping<To>::function);
  return found == std::end(table) ? std::nullopt : std::optional(found->to);
}

constexpr Mapping<Op> kOperations[] = {
    {Mad, Op::kFfma},         {Fma, Op::kFfma},       {Fabs, Op::kFabs},   {Ceil, Op::kCeil},
    {Floor, Op::kFloor},      {Rint, Op::kRoundEven}, {Trunc, Op::kTrunc}, {Sqrt, Op::kSqrt},
    {Rsqrt, Op::kRsqrt},      {Fmax, Op::kFmax},      {Fmin, Op::kFmin},   {FMax_common, Op::kFmax},
    {FMin_common, Op::kFmin},
};

constexpr Mapping<Routine> kRoutines[] = {
    {Acos, Routine::kAcos},       {Acosh, Routine::kAcosh},
    {Acospi, Routine::kAcospi},   {Asin, Routine::kAsin},
    {Asinh, Routine::kAsinh},     {Asinpi, Routine::kAsinpi},
    {Atan, Routine::kAtan},       {Atan2, Routine::kAtan2},
    {Atan2pi, Routine::kAtan2pi}, {Atanh, Routine::kAtanh},
    {Atanpi, Routine::kAtanpi},   {Cbrt, Routine::kCbrt},
    {Cos, Routine::kCos},         {Cosh, Routine::kCosh},
    {Cospi, Routine::kCospi},     {Erf, Routine::kErf},
    {Erfc, Routine::kErfc},       {Exp, Routine::kExp},
    {Exp10, Routine::kExp10},     {Exp2, Routine::kExp2},
    {Expm1, Routine::kExpm1},     {Fmod, Routine::kFmod},
    {Hypot, Routine::kHypot},     {Lgamma, Routine::kLgamma},
    {Log, Routine::kLog},         {Log10, Routine::kLog10},
    {Log1p, Routine::kLog1p},     {Log2, Routine::kLog2},
    {Pow, Routine::kPow},         {Pown, Routine::kPown},
    {Powr, Routine::kPowr},       {Remainder, Routine::kRemainder},
    {Rootn, Routine::kRootn},     {Sin, Routine::kSin},
    {Sinh, Routine::kSinh},       {Sinpi, Routine::kSinpi},
    {Tan, Routine::kTan},         {Tanh, Routine::kTanh},
    {Tanpi, Routine::kTanpi},     {Tgamma, Routine::kTgamma},
};

// These may be as rough as relaxed maths.
constexpr Mapping<OpenClFunction> kRough[] = {
    {Native_cos, Cos},     {Native_exp, Exp},   {Native_exp2, Exp2},   {Native_exp10, Exp10},
    {Native_log, Log},     {Native_log2, Log2}, {Native_log10, Log10}, {Native_powr, Powr},
    {Native_rsqrt, Rsqrt}, {Native_sin, Sin},   {Native_sqrt, Sqrt},   {Native_tan, Tan},
    {Half_exp, Exp},       {Half_exp2, Exp2},   {Half_exp10, Exp10},   {Half_rsqrt, Rsqrt},
    {Half_sqrt, Sqrt},
};

// These have a relative bound near their zeros, where the IR's approximations have an absolute one.
constexpr Mapping<OpenClFunction> kAsAccurate[] = {
    {Half_cos, Cos},   {Half_log, Log}, {Half_log2, Log2}, {Half_log10, Log10},
    {Half_powr, Powr}, {Half_sin, Sin}, {Half_tan, Tan},
};

Value call(Builder& b, Routine routine, const Values& operands) {
  const ir::Type type = b.type(operands[0]);
  const bool gives_integer = routine == Routine::kLgammaSign || routine == Routine::kRemquoQuotient;
  return b.emit(Op::kRoutine, gives_integer ? type.with(Scalar::kI32) : type, operands,
                ir::RoutineRef{routine});
}

Value is_zero(Builder& b, Value x) { return b.feq(x, real_like(b, x, 0)); }

bool is_two(const Builder& b, Value x) {
  return b.constant_of(x) == ir::encode_float(scalar_of(b, x), 2);
}

// The largest float that is less than a power of two.
Value just_below(Builder& b, Value model, double power) {
  return real_like(b, model,
                   power - std::ldexp(power / 2, -int(fraction_bits(scalar_of(b, model)))));
}

// Only the last factor can make the result subnormal, unless it then vanishes: so it rounds once.
Value scale_exactly(Builder& b, Value x, Value exponent) {
  const Scalar scalar = scalar_of(b, x);
  if (scalar == Scalar::kF16) {
    return b.fresize(scalar, scale_exactly(b, b.fresize(Scalar::kF32, x), exponent));
  }
  const Value most = b.i32(exponent_bias(scalar));
  const Value least = b.i32(1 - exponent_bias(scalar));
  const Value safe_fall = b.iadd(least, b.i32(fraction_bits(scalar) + 1));
  for (int round = 0; round < 2; ++round) {
    const Value step = b.select(b.slt(most, exponent), most,
                                b.select(b.slt(exponent, least), safe_fall, b.i32(0)));
    if (b.constant_of(step) == 0) break;
    x = b.fmul(x, power_of_two(b, scalar, step));
    exponent = b.isub(exponent, step);
  }
  return b.fmul(x, power_of_two(b, scalar, b.smin(b.smax(exponent, least), most)));
}

// Of a finite number that is not zero.
Value exponent_of(Builder& b, Value x) {
  return b.isub(split_exponent(b, x, Scalar::kI32)[1], b.i32(1));
}

Value integer_logb(Builder& b, Value x) {
  const Value ordinary = b.select(is_finite(b, x), exponent_of(b, x), b.i32(INT32_MAX));
  return b.select(is_zero(b, x), b.i32(INT32_MIN), ordinary);
}

Value real_logb(Builder& b, Value x) {
  const Value ordinary =
      b.select(is_finite(b, x), b.stof(scalar_of(b, x), exponent_of(b, x)), b.fabs(x));
  return b.select(is_zero(b, x), real_like(b, x, -kInfinity), ordinary);
}

Value next_after(Builder& b, Value x, Value toward) {
  const Value bits = bits_of_float(b, x);
  const Value one = int_like(b, bits, 1);
  const Value shrinks = b.ixor(b.flt(x, toward), b.flt(real_like(b, x, 0), x));
  const Value stepped = b.select(is_zero(b, x), b.ior(sign_bit_of(b, toward), one),
                                 b.select(shrinks, b.isub(bits, one), b.iadd(bits, one)));
  const Value differs = b.ior(b.flt(x, toward), b.flt(toward, x));
  return b.select(differs, b.bitcast(scalar_of(b, x), stepped), b.select(b.fne(x, x), x, toward));
}

Value quiet_nan(Builder& b, Value code) {
  const Scalar scalar = ir::float_of(b.type(code).bits());
  const uint64_t quiet_bit = uint64_t{1} << (fraction_bits(scalar) - 1);
  return b.bitcast(scalar, b.ior(code, int_like(b, code, ir::sign_bit(scalar) - quiet_bit)));
}

Value by_magnitude(Builder& b, Value x, Value y, Value if_x_is_less, Value if_y_is_less, Op tie) {
  return b.select(b.flt(b.fabs(x), b.fabs(y)), if_x_is_less,
                  b.select(b.flt(b.fabs(y), b.fabs(x)), if_y_is_less, b.alu(tie, {x, y})));
}

Value build_composed(Builder& b, OpenClFunction function, const Values& operands) {
  const auto [x, y, z] = first_three(operands);
  switch (function) {
    case Copysign: return times_sign_of(b, b.fabs(x), y);
    case Fdim: return b.select(b.fle(x, y), real_like(b, x, 0), b.fsub(x, y));
    case Ilogb: return integer_logb(b, x);
    case Logb: return real_logb(b, x);
    case Ldexp: return scale_exactly(b, x, y);
    case Maxmag: return by_magnitude(b, x, y, y, x, Op::kFmax);
    case Minmag: return by_magnitude(b, x, y, x, y, Op::kFmin);
    case Nan: return quiet_nan(b, x);
    case Nextafter: return next_after(b, x, y);
    case Round: return times_sign_of(b, b.trunc(b.fadd(b.fabs(x), just_below(b, x, 0.5))), x);
    case FClamp: return b.fmin(b.fmax(x, y), z);
    case Degrees: return b.fmul(x, real_like(b, x, 180 / pi));
    case Radians: return b.fmul(x, real_like(b, x, pi / 180));
    case Mix: return b.ffma(b.fsub(y, x), z, x);
    case Step: return step_at(b, x, y);
    case Smoothstep: return smooth_step(b, x, y, z);
    case Sign: return b.select(b.fne(x, x), real_like(b, x, 0), float_sign(b, x));
    default: return ir::kNoValue;
  }
}

Values fraction_and_floor(Builder& b, Value x) {
  const Value floor = b.floor(x);
  const Value fraction = b.fmin(b.fsub(x, floor), just_below(b, x, 1));
  // Zeros and infinities give a zero of their sign, and a NaN gives itself.
  const Value special = split_whole_part(b, x)[0];
  return {b.select(b.iand(is_finite(b, x), b.inot(is_zero(b, x))), fraction, special), floor};
}

Values significand_and_exponent(Builder& b, Value x) {
  const Values parts = split_exponent(b, x, Scalar::kI32);
  return {b.select(is_finite(b, x), parts[0], x), b.select(is_finite(b, x), parts[1], b.i32(0))};
}

Value build_approximate(Builder& b, OpenClFunction function, Value x, Value y) {
  using std::numbers::ln10, std::numbers::ln2, std::numbers::log2e;
  switch (function) {
    case Sin: return b.sin(x);
    case Cos: return b.cos(x);
    case Tan: return b.fdiv(b.sin(x), b.cos(x));
    case Exp: return b.exp2(b.fmul(x, b.f32(log2e)));
    case Exp2: return b.exp2(x);
    case Exp10: return b.exp2(b.fmul(x, b.f32(ln10 / ln2)));
    case Log: return b.fmul(b.log2(x), b.f32(ln2));
    case Log2: return b.log2(x);
    case Log10: return b.fmul(b.log2(x), b.f32(ln2 / ln10));
    case Powr: return b.pow(x, y);
    default: return ir::kNoValue;
  }
}

}  // namespace

Value build_opencl_maths(Builder& b, OpenClFunction function, const Values& operands) {
  if (const auto op = look_up(kOperations, function)) return b.alu(*op, operands);
  if (function == Pow && is_two(b, operands[1])) return b.fmul(operands[0], operands[0]);
  if (const auto routine = look_up(kRoutines, function)) return call(b, *routine, operands);
  return build_composed(b, function, operands);
}

Value build_opencl_relaxed(Builder& b, OpenClFunction function, const Values& operands) {
  const Inexactly inexactly(b);
  if (const auto op = look_up(kOperations, function)) return b.alu(*op, operands);
  if (scalar_of(b, operands[0]) != Scalar::kF32) return ir::kNoValue;
  return build_approximate(b, function, operands.front(), operands.back());
}

Value build_opencl_inexact(Builder& b, OpenClFunction function, const Values& operands) {
  if (const auto full = look_up(kAsAccurate, function))
    return build_opencl_maths(b, *full, operands);
  if (const auto full = look_up(kRough, function)) {
    const Value relaxed = build_opencl_relaxed(b, *full, operands);
    return relaxed != ir::kNoValue ? relaxed : build_opencl_maths(b, *full, operands);
  }
  const Inexactly inexactly(b);
  switch (function) {
    case Native_divide:
    case Half_divide: return b.alu(Op::kFdiv, operands);
    case Native_recip:
    case Half_recip: return b.fdiv(real_like(b, operands[0], 1), operands[0]);
    default: return ir::kNoValue;
  }
}

bool has_second_result(OpenClFunction function) {
  constexpr std::array kFunctions = {Fract, Frexp, Lgamma_r, Modf, Remquo, Sincos};
  return std::ranges::count(kFunctions, function) != 0;
}

Values build_opencl_pair(Builder& b, OpenClFunction function, const Values& operands) {
  const auto both = [&](Routine first, Routine second) {
    return Values{call(b, first, operands), call(b, second, operands)};
  };
  switch (function) {
    case Fract: return fraction_and_floor(b, operands[0]);
    case Frexp: return significand_and_exponent(b, operands[0]);
    case Modf: return split_whole_part(b, operands[0]);
    case Lgamma_r: return both(Routine::kLgamma, Routine::kLgammaSign);
    case Remquo: return both(Routine::kRemainder, Routine::kRemquoQuotient);
    default: return both(Routine::kSin, Routine::kCos);
  }
}

}  // namespace kiln::spirv::to_ir
