#include "compiler_core/spirv/translate/float_controls.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::FPRoundingMode;

// Moves a float to its neighbour: away from zero for 1, and toward it for -1.
Value step_where(Builder& b, Value condition, Value value, Value step) {
  const Value moved = b.bitcast(scalar_of(b, value), b.iadd(bits_of_float(b, value), step));
  return b.select(condition, moved, value);
}

Value step_constant(Builder& b, Value value, int64_t step) {
  return int_like(b, bits_of_float(b, value), step);
}

Value shrink_where(Builder& b, Value condition, Value value) {
  return step_where(b, condition, value, step_constant(b, value, -1));
}

// Dekker's Fast2Sum gives the rounding error, whose sign tells whether the sum was rounded away
// from zero. An overflow has an infinite error, and so becomes the largest number.
Value add_toward_zero(Builder& b, Value x, Value y) {
  const Exactly exactly(b);
  const Value sum = b.fadd(x, y);
  const Value swapped = b.flt(b.fabs(x), b.fabs(y));
  const Value error = b.fsub(b.select(swapped, x, y), b.fsub(sum, b.select(swapped, y, x)));
  return shrink_where(b, b.flt(times_sign_of(b, error, sum), real_like(b, sum, 0)), sum);
}

// The error keeps its sign even where it is too small to be represented.
Value multiply_toward_zero(Builder& b, Value x, Value y) {
  const Exactly exactly(b);
  const Value product = b.fmul(x, y);
  const Value error = b.ffma(b.fabs(x), b.fabs(y), b.fneg(b.fabs(product)));
  return shrink_where(b, b.iand(has_sign_bit(b, error), b.feq(error, error)), product);
}

Value narrow_directed(Builder& b, Scalar to, Value value, spv::FPRoundingMode mode) {
  const Exactly exactly(b);
  const Value nearest = b.fresize(to, value);
  const Value back = b.fresize(scalar_of(b, value), nearest);
  if (mode == RTZ) {
    return shrink_where(b, b.flt(b.fabs(value), b.fabs(back)), nearest);
  }
  const int64_t direction = mode == RTP ? 1 : -1;
  const Value step = b.select(has_sign_bit(b, nearest), step_constant(b, nearest, -direction),
                              step_constant(b, nearest, direction));
  return step_where(b, direction > 0 ? b.flt(back, value) : b.flt(value, back), nearest, step);
}

// Clears the bits that do not fit, which leaves nothing to round. If that lost any, the result goes
// one step up where `rounds_up` holds.
Value unsigned_directed(Builder& b, Scalar to, Value whole, Value rounds_up) {
  constexpr uint64_t kLargestHalf = 65504;
  Value value = whole;
  if (to == Scalar::kF16 && b.type(value).bits() >= 16) {
    value = b.umin(value, int_like(b, value, kLargestHalf));
  }
  const Value excess = b.isub(b.find_msb(value), int_like(b, value, fraction_bits(to)));
  const Value dropped = b.smax(excess, int_like(b, value, 0));
  const Value kept = b.shl(b.ushr(value, dropped), dropped);
  const Value below = b.utof(to, kept);
  if (b.constant_of(rounds_up) == 0) return below;
  return step_where(b, b.iand(b.ine(kept, whole), rounds_up), below, step_constant(b, below, 1));
}

}  // namespace

FloatControls::FloatControls(const Catalogue& catalogue)
    : all_exact_(catalogue.has_anywhere(spv::Decoration::Invariant)) {
  for (const Instruction mode : catalogue.execution_modes()) {
    using enum spv::ExecutionMode;
    switch (mode.as<spv::ExecutionMode>(2)) {
      case DenormPreserve: keeps_.set(index_of(ir::float_of(mode[3]))); [[fallthrough]];
      case SignedZeroInfNanPreserve: all_exact_ = true; break;
      case DenormFlushToZero: flushes_.set(index_of(ir::float_of(mode[3]))); break;
      case RoundingModeRTZ: rounds_to_zero_.set(index_of(ir::float_of(mode[3]))); break;
      default: break;
    }
  }
}

bool may_be_inexact(const Catalogue& catalogue, Id result) {
  if (!catalogue.is_kernel()) return !catalogue.has(result, spv::Decoration::NoContraction);
  using enum spv::FPFastMathModeMask;
  const auto each = static_cast<uint32_t>(NotNaN | NotInf | NSZ | AllowRecip);
  const uint32_t allowed = catalogue.find(result, spv::Decoration::FPFastMathMode).value_or(0);
  return has_bit(allowed, Fast) || (allowed & each) == each;
}

Value flush_subnormals(Builder& b, Value value) {
  const Scalar scalar = scalar_of(b, value);
  const Value bits = bits_of_float(b, value);
  const Value sign = sign_bit_of(b, value);
  const Value least_normal = int_like(b, bits, uint64_t{1} << fraction_bits(scalar));
  return b.bitcast(scalar, b.select(b.slt(b.ixor(bits, sign), least_normal), sign, bits));
}

void Floats::begin_instruction(bool may_contract) {
  exact_ = controls_.all_exact() || !may_contract;
  b_.set_exact(exact_);
}

Value Floats::flush(Value value) {
  return controls_.flushes(scalar_of(b_, value)) ? flush_subnormals(b_, value) : value;
}

Value Floats::add(Value x, Value y) {
  return rounds_to_zero(x) ? add_toward_zero(b_, x, y) : b_.fadd(x, y);
}

Value Floats::subtract(Value x, Value y) {
  return rounds_to_zero(x) ? add_toward_zero(b_, x, b_.fneg(y)) : b_.fsub(x, y);
}

Value Floats::multiply(Value x, Value y) {
  return rounds_to_zero(x) ? multiply_toward_zero(b_, x, y) : b_.fmul(x, y);
}

Value Floats::multiply_add(Value x, Value y, Value addend) {
  return exact_ ? add(multiply(x, y), addend) : fuse(x, y, addend);
}

Value Floats::fuse(Value x, Value y, Value addend) {
  return rounds_to_zero(x) ? add(multiply(x, y), addend) : b_.ffma(x, y, addend);
}

Value Floats::dot(Value x, Value y) {
  if (!rounds_to_zero(x)) return b_.fdot(x, y);
  const Values products = b_.components(multiply(x, y));
  Value total = products.front();
  for (size_t i = 1; i < products.size(); ++i) total = add(total, products[i]);
  return total;
}

spv::FPRoundingMode Floats::rounding_for(Scalar to, std::optional<spv::FPRoundingMode> mode) const {
  return mode.value_or(controls_.rounds_to_zero(to) ? RTZ : RTE);
}

Value Floats::resize(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode) {
  const spv::FPRoundingMode rounding = rounding_for(to, mode);
  if (rounding == RTE || ir::bits_of(to) >= b_.type(value).bits()) return b_.fresize(to, value);
  return narrow_directed(b_, to, value, rounding);
}

Value Floats::from_unsigned(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode) {
  const spv::FPRoundingMode rounding = rounding_for(to, mode);
  if (rounding == RTE) return b_.utof(to, value);
  return unsigned_directed(b_, to, value, b_.boolean(rounding == RTP));
}

Value Floats::from_signed(Scalar to, Value value, std::optional<spv::FPRoundingMode> mode) {
  const spv::FPRoundingMode rounding = rounding_for(to, mode);
  if (rounding == RTE) return b_.stof(to, value);
  const Value is_negative = b_.slt(value, int_like(b_, value, 0));
  const Value grows =
      b_.select(is_negative, b_.boolean(rounding == RTN), b_.boolean(rounding == RTP));
  const Value magnitude = unsigned_directed(b_, to, b_.iabs(value), grows);
  return b_.select(is_negative, b_.fneg(magnitude), magnitude);
}

}  // namespace kiln::spirv::to_ir
