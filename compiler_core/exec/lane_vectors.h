// Vectors that hold one value for each of N lanes.
//
// The image unit is written on these, and compiled once for each kind of CPU. Those pass vectors in
// different registers, so any function that takes or returns one must be inlined: it goes between
// KILN_BEGIN_INLINED and KILN_END_INLINED.

#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler_core/exec/lane_set.h"

#define KILN_BEGIN_INLINED                                                         \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wpsabi\"") \
      _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define KILN_END_INLINED _Pragma("clang attribute pop") _Pragma("clang diagnostic pop")

namespace kiln::exec {

template <typename T, size_t N>
using Lanes = T __attribute__((ext_vector_type(N)));
template <size_t N>
using Floats = Lanes<float, N>;
template <size_t N>
using Ints = Lanes<int32_t, N>;
template <size_t N>
using Words = Lanes<uint32_t, N>;
// What comparisons give: all ones where they hold.
template <size_t N>
using Mask = Ints<N>;

KILN_BEGIN_INLINED

template <typename To, typename From, size_t N>
Lanes<To, N> convert(Lanes<From, N> values) {
  return __builtin_convertvector(values, Lanes<To, N>);
}

template <typename To, typename From, size_t N>
Lanes<To, N> same_bits(Lanes<From, N> values) {
  return __builtin_bit_cast(Lanes<To, N>, values);
}

template <typename T, size_t N>
Lanes<T, N> for_lanes(auto&& value_of) {
  Lanes<T, N> values;
#pragma unroll
  for (uint32_t lane = 0; lane < N; ++lane) values[lane] = value_of(lane);
  return values;
}

template <size_t N>
LaneSet lanes_of(Mask<N> mask) {
  return LaneSet(__builtin_bit_cast(unsigned _BitInt(N), convert<bool>(mask)));
}

template <size_t N>
Mask<N> mask_of(LaneSet lanes) {
  return (for_lanes<uint32_t, N>([](uint32_t lane) { return 1U << lane; }) & lanes.bits()) != 0;
}

template <size_t N>
bool any(Mask<N> mask) {
  return !lanes_of(mask).empty();
}

// The bounds may be scalars. A NaN becomes `low`; `high` wins if the two cross.
template <typename V>
V limited(V values, auto low, auto high) {
  const V raised = V(low) < values ? values : V(low);
  return V(high) < raised ? V(high) : raised;
}

KILN_END_INLINED

}  // namespace kiln::exec
