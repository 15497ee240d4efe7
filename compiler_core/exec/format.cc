// Converts texels as Vulkan's "Texel Input Operations" and "Texel Output Operations" say.

#include "compiler_core/exec/format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "compiler_core/exec/small_float.h"

namespace kiln::exec {
namespace {

constexpr size_t kAlpha = 3;
constexpr uint32_t kSharedExponentShift = 27;
// The exponent's bias, and the bits of a mantissa.
constexpr int kSharedExponentOffset = 15 + 9;

// No channel of up to 32 bits crosses from one word to the next.
using Words = std::array<uint32_t, 4>;

uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
uint32_t largest(uint32_t bits) { return ~0U >> (32 - bits); }
int32_t sign_extend(uint32_t field, uint32_t bits) {
  return static_cast<int32_t>(field << (32 - bits)) >> (32 - bits);
}
// A NaN becomes zero.
float clamped(float value, float low, float high) {
  return std::isnan(value) ? 0 : std::clamp(value, low, high);
}

float srgb_to_linear(uint32_t code) {
  static const auto table = [] {
    std::array<float, 256> values;
    for (size_t i = 0; i < values.size(); ++i) {
      const double encoded = static_cast<double>(i) / 255;
      values[i] = static_cast<float>(encoded <= 0.04045 ? encoded / 12.92
                                                        : std::pow((encoded + 0.055) / 1.055, 2.4));
    }
    return values;
  }();
  return table[code];
}

float linear_to_srgb(float linear) {
  return linear <= 0.0031308F ? linear * 12.92F : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

Encoding channel_encoding(const FormatInfo& format, size_t channel) {
  const bool is_linear_alpha = format.encoding == Encoding::kSrgb && channel == kAlpha;
  return is_linear_alpha ? Encoding::kUnorm : format.encoding;
}

uint32_t decode_channel(Encoding encoding, uint32_t field, uint32_t bits) {
  switch (encoding) {
    case Encoding::kUnorm: return bits_of(static_cast<float>(field) / largest(bits));
    case Encoding::kSnorm:
      return bits_of(
          std::max(static_cast<float>(sign_extend(field, bits)) / largest(bits - 1), -1.F));
    case Encoding::kSrgb: return bits_of(srgb_to_linear(field));
    case Encoding::kSint: return sign_extend(field, bits);
    case Encoding::kSfloat: return bits == 32 ? field : bits_of(decode_half(field));
    case Encoding::kUfloat: return bits_of(decode_small_float(field, bits - 5));
    case Encoding::kSharedExponent: return bits_of(static_cast<float>(field));
    case Encoding::kUint: break;
  }
  return field;
}

uint32_t quantise(float value, float low, uint32_t steps) {
  return static_cast<int32_t>(std::nearbyint(double{clamped(value, low, 1)} * steps));
}

uint32_t encode_channel(Encoding encoding, uint32_t word, uint32_t bits) {
  const auto value = std::bit_cast<float>(word);
  switch (encoding) {
    case Encoding::kUnorm: return quantise(value, 0, largest(bits));
    case Encoding::kSnorm: return quantise(value, -1, largest(bits - 1));
    case Encoding::kSrgb: return quantise(linear_to_srgb(value), 0, largest(bits));
    case Encoding::kUint: return std::min(word, largest(bits));
    case Encoding::kSint: {
      const auto high = static_cast<int32_t>(largest(bits - 1));
      return std::clamp(static_cast<int32_t>(word), -high - 1, high);
    }
    case Encoding::kSfloat: return bits == 32 ? word : encode_half(value);
    case Encoding::kUfloat: return encode_small_float(value <= 0 ? 0 : value, bits - 5);
    case Encoding::kSharedExponent: break;
  }
  return 0;
}

uint32_t encode_shared_exponent(const FormatInfo& format, const Texel& texel) {
  constexpr float kLargest = 511.F / 512 * 0x1p16F;
  std::array<float, 3> colour;
  for (size_t c = 0; c < colour.size(); ++c) {
    colour[c] = clamped(std::bit_cast<float>(texel[c]), 0, kLargest);
  }
  const float brightest = std::ranges::max(colour);
  int exponent = std::ilogb(std::max(brightest, 0x1p-16F)) + 16;
  const auto mantissa = [&](float value) {
    return static_cast<uint32_t>(std::lround(std::ldexp(value, kSharedExponentOffset - exponent)));
  };
  if (mantissa(brightest) == 512) ++exponent;

  uint32_t word = static_cast<uint32_t>(exponent) << kSharedExponentShift;
  for (size_t c = 0; c < colour.size(); ++c)
    word |= mantissa(colour[c]) << format.channels[c].shift;
  return word;
}

}  // namespace

TexelKind FormatInfo::texel_kind() const {
  if (encoding == Encoding::kUint) return is_wide() ? TexelKind::kUnsigned64 : TexelKind::kUnsigned;
  if (encoding == Encoding::kSint) return is_wide() ? TexelKind::kSigned64 : TexelKind::kSigned;
  return TexelKind::kFloat;
}

Texel with_default_channels(const FormatInfo& format, Texel texel) {
  if (format.is_wide()) return {texel[0], texel[1], 0, 0};
  const Texel defaults = {0, 0, 0, format.is_integer() ? 1 : bits_of(1)};
  for (size_t c = 0; c < texel.size(); ++c) {
    if (format.channels[c].bits == 0) texel[c] = defaults[c];
  }
  return texel;
}

Texel decode_texel(const FormatInfo& format, const std::byte* bytes) {
  Words words = {};
  std::memcpy(words.data(), bytes, format.bytes);
  if (format.is_wide()) return words;

  Texel texel = with_default_channels(format, {});
  for (size_t c = 0; c < texel.size(); ++c) {
    const auto [shift, bits] = format.channels[c];
    if (bits == 0) continue;
    const uint32_t field = words[shift / 32] >> (shift % 32) & largest(bits);
    texel[c] = decode_channel(channel_encoding(format, c), field, bits);
  }
  if (format.encoding == Encoding::kSharedExponent) {
    const int exponent = static_cast<int>(words[0] >> kSharedExponentShift) - kSharedExponentOffset;
    for (size_t c = 0; c < kAlpha; ++c) {
      texel[c] = bits_of(std::ldexp(std::bit_cast<float>(texel[c]), exponent));
    }
  }
  return texel;
}

void encode_texel(const FormatInfo& format, const Texel& texel, std::byte* bytes) {
  Words words = {};
  if (format.is_wide()) {
    words = texel;
  } else if (format.encoding == Encoding::kSharedExponent) {
    words[0] = encode_shared_exponent(format, texel);
  } else {
    for (size_t c = 0; c < texel.size(); ++c) {
      const auto [shift, bits] = format.channels[c];
      if (bits == 0) continue;
      const uint32_t field = encode_channel(channel_encoding(format, c), texel[c], bits);
      words[shift / 32] |= (field & largest(bits)) << (shift % 32);
    }
  }
  std::memcpy(bytes, words.data(), format.bytes);
}

}  // namespace kiln::exec
