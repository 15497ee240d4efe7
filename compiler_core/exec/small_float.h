// Floats with a five-bit exponent: halves, and the unsigned ones of packed formats.

#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace kiln::exec {

inline constexpr uint32_t kHalfMantissaBits = 10;

// `bits` holds an exponent and a mantissa, and no sign.
inline float decode_small_float(uint32_t bits, uint32_t mantissa_bits) {
  const uint32_t aligned = bits << (23 - mantissa_bits);
  if (bits >> mantissa_bits == 31) return std::bit_cast<float>(aligned | 0x7f800000U);
  // The product corrects the exponent's bias, for subnormals too.
  return std::bit_cast<float>(aligned) * 0x1p112F;
}

// Rounds to nearest even. The value is a NaN, or not negative.
inline uint32_t encode_small_float(float value, uint32_t mantissa_bits) {
  const uint32_t infinity = 31U << mantissa_bits;
  if (std::isnan(value)) return infinity | 1U << (mantissa_bits - 1);
  if (value >= 0x1p16F) return infinity;
  if (value < 0x1p-14F) {
    // The last place of this number is that of a subnormal, so the sum does the rounding.
    const auto carrier = std::bit_cast<float>((127 + 9 - mantissa_bits) << 23);
    return std::bit_cast<uint32_t>(value + carrier) - std::bit_cast<uint32_t>(carrier);
  }
  const uint32_t dropped = 23 - mantissa_bits;
  const uint32_t rebiased = std::bit_cast<uint32_t>(value) - ((127 - 15) << 23);
  // A mantissa that rounds up carries into the exponent.
  return (rebiased + (1U << (dropped - 1)) - 1 + (rebiased >> dropped & 1U)) >> dropped;
}

inline float decode_half(uint32_t bits) {
  const float magnitude = decode_small_float(bits & 0x7fffU, kHalfMantissaBits);
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

inline uint32_t encode_half(float value) {
  return (std::signbit(value) ? 0x8000U : 0) |
         encode_small_float(std::fabs(value), kHalfMantissaBits);
}

}  // namespace kiln::exec
