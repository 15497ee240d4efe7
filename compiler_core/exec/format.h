// The texel formats that images may have, and conversion to and from them.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "compiler_core/exec/image.h"

namespace kiln::exec {

// Red, green, blue and alpha: the bits of four floats or integers. A 64-bit texel is its two
// halves, the low one first.
using Texel = std::array<uint32_t, 4>;

enum class Encoding : uint8_t {
  kUnorm,
  kSnorm,
  kSrgb,
  kUint,
  kSint,
  kSfloat,
  kUfloat,
  kSharedExponent,
};

// Counted from the lowest bit of the first byte. A channel that the format lacks has no bits.
struct Channel {
  uint8_t shift = 0;
  uint8_t bits = 0;
};

struct FormatInfo {
  Format format;
  // VkFormat's, without its prefix.
  std::string_view name;
  uint8_t bytes;
  Encoding encoding;
  std::array<Channel, 4> channels;
  // SPIR-V's Image Format number; 0 if it has none.
  uint8_t spirv = 0;

  bool is_integer() const { return encoding == Encoding::kUint || encoding == Encoding::kSint; }
  bool is_wide() const { return channels[0].bits == 64; }
  bool is_depth() const { return name.starts_with('D') || name.starts_with("X8_D"); }
  TexelKind texel_kind() const;
};

std::span<const FormatInfo> all_formats();
// These refuse a format that Kiln lacks.
const FormatInfo& format_info(Format format);
Format format_named(std::string_view name);
// Nothing for SPIR-V's Unknown.
std::optional<Format> format_from_spirv(uint8_t image_format);

// Gives the channels that the format lacks their defaults: zero, or one for alpha.
Texel with_default_channels(const FormatInfo& format, Texel texel);
Texel decode_texel(const FormatInfo& format, const std::byte* bytes);
// Values that the format cannot hold are clamped.
void encode_texel(const FormatInfo& format, const Texel& texel, std::byte* bytes);

}  // namespace kiln::exec
