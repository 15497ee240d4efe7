// Short sequences that many kinds of instruction need.

#pragma once

#include <limits>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/evaluate.h"

namespace kiln::spirv::to_ir {

using ir::Builder;
using ir::Op;
using ir::Scalar;
using ir::Value;
using ir::Values;

template <bool kExact>
class AccuracyScope {
 public:
  explicit AccuracyScope(Builder& b) : b_(b), before_(b.set_exact(kExact)) {}
  AccuracyScope(const AccuracyScope&) = delete;
  AccuracyScope& operator=(const AccuracyScope&) = delete;
  ~AccuracyScope() { b_.set_exact(before_); }

 private:
  Builder& b_;
  bool before_;
};

// While one exists, float operations are built to follow IEEE 754 exactly, or are free not to.
using Exactly = AccuracyScope<true>;
using Inexactly = AccuracyScope<false>;

// kNoValue for those that are absent.
inline std::array<Value, 3> first_three(const Values& operands) {
  const auto at = [&](size_t i) { return i < operands.size() ? operands[i] : ir::kNoValue; };
  return {at(0), at(1), at(2)};
}

inline Scalar scalar_of(const Builder& b, Value value) { return b.type(value).scalar(); }

// Scalar constants to combine with `model`.
inline Value int_like(Builder& b, Value model, uint64_t bits) {
  return b.constant(scalar_of(b, model), bits & ir::mask_of(scalar_of(b, model)));
}
inline Value real_like(Builder& b, Value model, double value) {
  return b.real(scalar_of(b, model), value);
}

inline Value bits_of_float(Builder& b, Value value) {
  return b.bitcast(ir::int_of(b.type(value).bits()), value);
}

// A float's bits, with all but the sign cleared.
inline Value sign_bit_of(Builder& b, Value value) {
  const Value bits = bits_of_float(b, value);
  return b.iand(bits, int_like(b, bits, ir::sign_bit(scalar_of(b, bits))));
}

inline Value has_sign_bit(Builder& b, Value value) {
  const Value bits = bits_of_float(b, value);
  return b.slt(bits, int_like(b, bits, 0));
}

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline Value is_infinite(Builder& b, Value x) {
  const Exactly exactly(b);
  return b.feq(b.fabs(x), real_like(b, x, kInfinity));
}

inline Value is_finite(Builder& b, Value x) {
  const Exactly exactly(b);
  return b.flt(b.fabs(x), real_like(b, x, kInfinity));
}

// Negates `value` where `sign` has its sign bit set.
inline Value times_sign_of(Builder& b, Value value, Value sign) {
  return b.bitcast(scalar_of(b, value), b.ixor(bits_of_float(b, value), sign_bit_of(b, sign)));
}

constexpr uint32_t fraction_bits(Scalar scalar) {
  if (scalar == Scalar::kF16) return 10;
  return scalar == Scalar::kF32 ? 23 : 52;
}
constexpr int32_t exponent_bias(Scalar scalar) {
  return (1 << (ir::bits_of(scalar) - fraction_bits(scalar) - 2)) - 1;
}

// Combines a vector's components, from the first to the last.
inline Value fold_components(Builder& b, Op op, Value vector) {
  Value total = b.extract(vector, 0);
  for (size_t i = 1; i < b.type(vector).components(); ++i) {
    total = b.alu(op, {total, b.extract(vector, i)});
  }
  return total;
}

// A kernel's pointer, moved on. Constants fold, for offsets from null and in initialisers.
inline Value advance(Builder& b, Value pointer, Value bytes) {
  if (b.constant_of(bytes) == 0) return pointer;
  if (b.constant_of(pointer)) return b.iadd(pointer, bytes);
  return b.emit(Op::kAdvance, b.type(pointer), {pointer, bytes});
}

// Runs `build_body(index)` for each step from `first` that is below `end`.
void build_loop(Builder& b, Value first, Value end, Value step, auto&& build_body) {
  const Builder::Loop loop = b.begin_loop({first});
  const Value index = loop.params.front();
  b.when(b.ule(end, index), [&] { b.break_to(loop.scope); });
  build_body(index);
  b.continue_loop(loop.scope, {b.iadd(index, step)});
  b.end();
}

// An index out of range gives the first.
inline Value component_at(Builder& b, Value vector, Value index) {
  Value chosen = b.extract(vector, 0);
  for (size_t i = 1; i < b.type(vector).components(); ++i) {
    chosen = b.select(b.ieq(index, int_like(b, index, i)), b.extract(vector, i), chosen);
  }
  return chosen;
}

// Drops components from the end, or adds zeros there.
inline Value with_components(Builder& b, Value vector, size_t count) {
  const ir::Type type = b.type(vector);
  if (count == type.components()) return vector;
  if (count < type.components()) return b.slice(vector, 0, count);
  Values scalars = b.components(vector);
  scalars.resize(count, b.zero(type.element()));
  return b.vector(scalars);
}

}  // namespace kiln::spirv::to_ir
