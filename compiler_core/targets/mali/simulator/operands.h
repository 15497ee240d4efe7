// Lets an arithmetic instruction be written for one element of one lane, whatever its type.

#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "compiler_core/exec/rounding.h"
#include "compiler_core/targets/mali/simulator/warp.h"

namespace kiln::mali::simulator {

constexpr uint64_t low_bits(uint32_t width) { return ~uint64_t{0} >> (64 - width); }
constexpr int64_t sign_extended(uint64_t bits, uint32_t width) {
  return static_cast<int64_t>(bits << (64 - width)) >> (64 - width);
}

// An instruction's immediate stands for the first source that it lacks.
class Operands {
 public:
  Operands(const Warp& warp, const Step& step) : step_(step) {
    const unsigned count = step.source_count;
    for (unsigned i = 0; i < count; ++i) {
      const Source source = step.instruction.sources[i];
      if (step.picks[i].width == 64) {
        values_[i] = warp.read_wide(source);
      } else {
        std::ranges::copy(warp.read(source), values_[i].begin());
      }
    }
    if (count < kMaxSources) values_[count].fill(static_cast<uint32_t>(step.instruction.immediate));
  }

  void choose(uint32_t lane, uint32_t element) {
    lane_ = lane;
    element_ = element;
  }

  const Instruction& instruction() const { return step_.instruction; }
  template <typename T>
  T get() const {
    return instruction().get<T>();
  }
  bool has(Flag flag) const { return instruction().has(flag); }
  uint32_t width() const { return step_.shape.width; }
  bool is_signed() const { return step_.shape.is_signed; }

  uint64_t bits(unsigned source) const {
    const Pick& pick = step_.picks[source];
    return values_[source][lane_] >> pick.shifts[element_] & low_bits(pick.width);
  }
  int64_t signed_bits(unsigned source) const {
    return sign_extended(bits(source), step_.picks[source].width);
  }
  // Extended as the instruction's type says.
  int64_t integer(unsigned source) const {
    return is_signed() ? signed_bits(source) : static_cast<int64_t>(bits(source));
  }
  double plain_real(unsigned source) const {
    return exec::real_of(bits(source), step_.picks[source].width);
  }
  double real(unsigned source) const {
    const Source modifiers = instruction().sources[source];
    const double value = modifiers.abs ? std::abs(plain_real(source)) : plain_real(source);
    return modifiers.neg ? -value : value;
  }

 private:
  const Step& step_;
  std::array<std::array<uint64_t, kMaxWarpLanes>, kMaxSources> values_;
  uint32_t lane_ = 0;
  uint32_t element_ = 0;
};

// The handler for a function that gives an element's bits.
template <auto kFunction>
void each_element(Warp& warp, const Step& step) {
  Operands operands(warp, step);
  const Shape shape = step.shape;
  Row low = {};
  Row high = {};
  for (const uint32_t lane : warp.active()) {
    uint64_t result = 0;
    for (uint32_t element = 0; element < shape.elements; ++element) {
      operands.choose(lane, element);
      result |= (static_cast<uint64_t>(kFunction(operands)) & low_bits(shape.width))
                << element * shape.width;
    }
    low[lane] = static_cast<uint32_t>(result);
    high[lane] = result >> 32U;
  }
  warp.write(step, low);
  if (shape.width == 64) warp.write(step, high, 1);
}

template <typename Number>
bool holds(Condition condition, Number a, Number b) {
  switch (condition) {
    case Condition::kEq: return a == b;
    case Condition::kGt: return a > b;
    case Condition::kGe: return a >= b;
    case Condition::kNe: return a != b;
    case Condition::kLt: return a < b;
    case Condition::kLe: return a <= b;
    case Condition::kGtLt: return a < b || a > b;
    default: refuse_unknown_meaning();
  }
}

// Compares the first two sources, as floats or integers by the instruction's type.
inline bool compares(const Operands& x) {
  const Type type = x.instruction().type;
  return type == Type::kF32 || type == Type::kV2F16
             ? holds(x.get<Condition>(), x.real(0), x.real(1))
             : holds(x.get<Condition>(), x.integer(0), x.integer(1));
}

}  // namespace kiln::mali::simulator
