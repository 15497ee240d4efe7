// Single texels, and the parts of the codec that vectors do not help.

#include "compiler_core/exec/format.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler_core/exec/texel_codec.h"

namespace kiln::exec {
namespace codec {

const std::array<float, 256>& srgb_to_linear() {
  static const auto table = [] {
    std::array<float, 256> values;
    for (size_t i = 0; i < values.size(); ++i) {
      const double encoded = static_cast<double>(i) / 255;
      values[i] = static_cast<float>(encoded <= 0.04045 ? encoded / 12.92
                                                        : std::pow((encoded + 0.055) / 1.055, 2.4));
    }
    return values;
  }();
  return table;
}

float linear_to_srgb(float linear) {
  return linear <= 0.0031308F ? linear * 12.92F : 1.055F * std::pow(linear, 1 / 2.4F) - 0.055F;
}

uint32_t encode_shared_exponent(const FormatInfo& format, const Texel& texel) {
  constexpr float kLargest = 511.F / 512 * 0x1p16F;
  std::array<float, 3> colour;
  for (size_t c = 0; c < colour.size(); ++c) {
    const auto value = std::bit_cast<float>(texel[c]);
    colour[c] = std::isnan(value) ? 0 : std::clamp(value, 0.F, kLargest);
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

}  // namespace codec

TexelKind FormatInfo::texel_kind() const {
  if (encoding == Encoding::kUint) return is_wide() ? TexelKind::kUnsigned64 : TexelKind::kUnsigned;
  if (encoding == Encoding::kSint) return is_wide() ? TexelKind::kSigned64 : TexelKind::kSigned;
  return TexelKind::kFloat;
}

Texel with_default_channels(const FormatInfo& format, Texel texel) {
  if (format.is_wide()) return {texel[0], texel[1], 0, 0};
  for (size_t c = 0; c < texel.size(); ++c) {
    if (format.channels[c].bits == 0) texel[c] = default_channel(format, c);
  }
  return texel;
}

Texel decode_texel(const FormatInfo& format, const std::byte* bytes) {
  Texels<1> stored = {};
  std::memcpy(stored.data(), bytes, format.bytes);
  return std::bit_cast<Texel>(decode_texels(format, stored));
}

void encode_texel(const FormatInfo& format, const Texel& texel, std::byte* bytes) {
  std::memcpy(bytes, encode_texels(format, std::bit_cast<Texels<1>>(texel)).data(), format.bytes);
}

}  // namespace kiln::exec
