// Converts texels as Vulkan's "Texel Input Operations" and "Texel Output Operations" say.

#pragma once

#include <array>
#include <bit>
#include <span>

#include "compiler_core/exec/format.h"
#include "compiler_core/exec/lane_vectors.h"
#include "compiler_core/exec/small_float.h"

namespace kiln::exec {

// Either the words that hold each lane's texel in memory, or its four components, as Texel has
// them. No channel of up to 32 bits crosses from one word to the next.
template <size_t N>
using Texels = std::array<Words<N>, 4>;

namespace codec {

inline constexpr size_t kAlpha = 3;
inline constexpr uint32_t kSharedExponentShift = 27;
// The exponent's bias, and the bits of a mantissa.
inline constexpr int kSharedExponentOffset = 15 + 9;

// By code.
const std::array<float, 256>& srgb_to_linear();
float linear_to_srgb(float linear);
uint32_t encode_shared_exponent(const FormatInfo& format, const Texel& texel);

KILN_BEGIN_INLINED

inline uint32_t largest(uint32_t bits) { return ~0U >> (32 - bits); }

inline Encoding channel_encoding(const FormatInfo& format, size_t channel) {
  const bool is_linear_alpha = format.encoding == Encoding::kSrgb && channel == kAlpha;
  return is_linear_alpha ? Encoding::kUnorm : format.encoding;
}

// Calls `apply` with the function that turns a channel's fields into components.
template <size_t N>
void with_decoder(Encoding encoding, uint32_t bits, auto&& apply) {
  const auto apply_to_lanes = [&](auto&& decode) {
    apply([&](Words<N> fields) {
      return for_lanes<float, N>([&](uint32_t lane) { return decode(fields[lane]); });
    });
  };
  const auto extend = [&](Words<N> fields) {
    return same_bits<int32_t>(fields << (32 - bits)) >> static_cast<int32_t>(32 - bits);
  };
  const auto fraction = [](Ints<N> steps, uint32_t whole) {
    return convert<float>(steps) / static_cast<float>(static_cast<int32_t>(whole));
  };
  switch (encoding) {
    case Encoding::kUnorm:
      return apply(
          [&](Words<N> fields) { return fraction(same_bits<int32_t>(fields), largest(bits)); });
    case Encoding::kSnorm:
      return apply([&](Words<N> fields) {
        return limited(fraction(extend(fields), largest(bits - 1)), -1, 1);
      });
    case Encoding::kSrgb:
      return apply_to_lanes([&table = srgb_to_linear()](uint32_t code) { return table[code]; });
    case Encoding::kSint: return apply(extend);
    case Encoding::kSfloat:
      if (bits == 32) break;
      return apply_to_lanes([](uint32_t field) { return decode_half(field); });
    case Encoding::kUfloat:
      return apply_to_lanes([&](uint32_t field) { return decode_small_float(field, bits - 5); });
    case Encoding::kUint:
    case Encoding::kSharedExponent: break;
  }
  apply([](Words<N> fields) { return fields; });
}

// A NaN becomes zero.
template <size_t N>
Words<N> quantise(Floats<N> values, float low, uint32_t steps) {
  const Floats<N> clamped = values < 0 || values > 0 ? limited(values, low, 1) : Floats<N>(0);
  return same_bits<uint32_t>(convert<int32_t>(
      __builtin_elementwise_roundeven(convert<double>(clamped) * static_cast<double>(steps))));
}

template <size_t N>
Words<N> encode_channel(Encoding encoding, Words<N> words, uint32_t bits) {
  const Floats<N> values = same_bits<float>(words);
  const auto each = [&](auto&& encode) {
    using Result = decltype(encode(0.F));
    return for_lanes<Result, N>([&](uint32_t lane) { return encode(values[lane]); });
  };
  switch (encoding) {
    case Encoding::kUnorm: return quantise(values, 0, largest(bits));
    case Encoding::kSnorm: return quantise(values, -1, largest(bits - 1));
    case Encoding::kSrgb: return quantise(each(linear_to_srgb), 0, largest(bits));
    case Encoding::kUint: return limited(words, 0, largest(bits));
    case Encoding::kSint: {
      const auto high = static_cast<int32_t>(largest(bits - 1));
      return same_bits<uint32_t>(limited(same_bits<int32_t>(words), -high - 1, high));
    }
    case Encoding::kSfloat:
      return bits == 32 ? words : each([](float value) { return encode_half(value); });
    case Encoding::kUfloat:
      return each(
          [&](float value) { return encode_small_float(value <= 0 ? 0 : value, bits - 5); });
    case Encoding::kSharedExponent: break;
  }
  return 0;
}

KILN_END_INLINED

}  // namespace codec

KILN_BEGIN_INLINED

// What a channel reads as when the format lacks it.
inline uint32_t default_channel(const FormatInfo& format, size_t channel) {
  if (channel != codec::kAlpha) return 0;
  return format.is_integer() ? 1 : std::bit_cast<uint32_t>(1.F);
}

// Takes several vectors at once, so that the format is read only once.
template <size_t N>
void decode_texels(const FormatInfo& format, std::span<const Texels<N>> stored,
                   std::span<Texels<N>> texels) {
  using namespace codec;
  const auto set = [&](size_t channel, auto&& component_of) {
#pragma nounroll
    for (size_t i = 0; i < stored.size(); ++i)
      texels[i][channel] = same_bits<uint32_t>(component_of(i));
  };
  for (size_t c = 0; c <= kAlpha; ++c) {
    const Channel channel = format.channels[c];
    if (format.is_wide()) {
      set(c, [&](size_t i) { return c < 2 ? stored[i][c] : Words<N>(0); });
    } else if (channel.bits == 0) {
      set(c, [&](size_t) { return Words<N>(default_channel(format, c)); });
    } else {
      with_decoder<N>(channel_encoding(format, c), channel.bits, [&](auto&& decode) {
        set(c, [&](size_t i) {
          return decode(stored[i][channel.shift / 32] >> (channel.shift % 32U) &
                        largest(channel.bits));
        });
      });
    }
    if (format.encoding == Encoding::kSharedExponent && c != kAlpha) {
      set(c, [&](size_t i) {
        const Words<N> biased =
            (stored[i][0] >> kSharedExponentShift) + 127 - kSharedExponentOffset;
        return convert<float>(texels[i][c]) * same_bits<float>(biased << 23);
      });
    }
  }
}

template <size_t N>
Texels<N> decode_texels(const FormatInfo& format, const Texels<N>& stored) {
  Texels<N> texels;
  decode_texels<N>(format, {&stored, 1}, {&texels, 1});
  return texels;
}

template <size_t N>
Texels<N> encode_texels(const FormatInfo& format, const Texels<N>& texels) {
  using namespace codec;
  if (format.is_wide()) return texels;
  Texels<N> stored = {};
  if (format.encoding == Encoding::kSharedExponent) {
    stored[0] = for_lanes<uint32_t, N>([&](uint32_t lane) {
      return encode_shared_exponent(format, {texels[0][lane], texels[1][lane], texels[2][lane]});
    });
    return stored;
  }
  for (size_t c = 0; c < texels.size(); ++c) {
    const auto [shift, bits] = format.channels[c];
    if (bits == 0) continue;
    const Words<N> fields = encode_channel(channel_encoding(format, c), texels[c], bits);
    stored[shift / 32] |= (fields & largest(bits)) << (shift % 32U);
  }
  return stored;
}

KILN_END_INLINED

}  // namespace kiln::exec
