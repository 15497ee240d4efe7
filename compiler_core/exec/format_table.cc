// The table of formats. A VkFormat's name spells out its layout, so each row is read from its name.

#include <algorithm>
#include <string>

#include "compiler_core/exec/format.h"
#include "compiler_core/support/refusal.h"

namespace kiln::exec {
namespace {

constexpr bool mentions(std::string_view name, std::string_view word) {
  return name.find(word) != std::string_view::npos;
}

constexpr Encoding encoding_of(std::string_view name) {
  if (name.starts_with("E5")) return Encoding::kSharedExponent;
  if (mentions(name, "UNORM")) return Encoding::kUnorm;
  if (mentions(name, "SNORM")) return Encoding::kSnorm;
  if (mentions(name, "SRGB")) return Encoding::kSrgb;
  if (mentions(name, "UINT")) return Encoding::kUint;
  if (mentions(name, "SINT")) return Encoding::kSint;
  return mentions(name, "SFLOAT") ? Encoding::kSfloat : Encoding::kUfloat;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr FormatInfo describe(uint32_t number, std::string_view name, uint8_t spirv = 0) {
  FormatInfo info{Format{number}, name, 0, encoding_of(name), {}, spirv};
  uint8_t total_bits = 0;
  for (size_t at = 0; is_digit(name[at + 1]);) {
    const char letter = name[at++];
    uint8_t bits = 0;
    while (is_digit(name[at])) bits = bits * 10 + (name[at++] - '0');
    if (name[at] == '_') ++at;
    // Depth and stencil are read as red.
    const size_t channel =
        letter == 'D' || letter == 'S' ? 0 : std::string_view("RGBA").find(letter);
    if (channel < info.channels.size()) info.channels[channel] = {total_bits, bits};
    total_bits += bits;
  }
  info.bytes = total_bits / 8;
  // A packed format names its channels from the highest bit down.
  if (mentions(name, "PACK")) {
    for (Channel& channel : info.channels)
      channel.shift = total_bits - channel.shift - channel.bits;
  }
  return info;
}

// The VkFormat's number and name, and SPIR-V's number.
constexpr std::array kFormats = {
    describe(1, "R4G4_UNORM_PACK8"),
    describe(2, "R4G4B4A4_UNORM_PACK16"),
    describe(3, "B4G4R4A4_UNORM_PACK16"),
    describe(4, "R5G6B5_UNORM_PACK16"),
    describe(5, "B5G6R5_UNORM_PACK16"),
    describe(6, "R5G5B5A1_UNORM_PACK16"),
    describe(7, "B5G5R5A1_UNORM_PACK16"),
    describe(8, "A1R5G5B5_UNORM_PACK16"),
    describe(9, "R8_UNORM", 15),
    describe(10, "R8_SNORM", 20),
    describe(13, "R8_UINT", 39),
    describe(14, "R8_SINT", 29),
    describe(15, "R8_SRGB"),
    describe(16, "R8G8_UNORM", 13),
    describe(17, "R8G8_SNORM", 18),
    describe(20, "R8G8_UINT", 37),
    describe(21, "R8G8_SINT", 27),
    describe(22, "R8G8_SRGB"),
    describe(23, "R8G8B8_UNORM"),
    describe(24, "R8G8B8_SNORM"),
    describe(27, "R8G8B8_UINT"),
    describe(28, "R8G8B8_SINT"),
    describe(29, "R8G8B8_SRGB"),
    describe(30, "B8G8R8_UNORM"),
    describe(31, "B8G8R8_SNORM"),
    describe(34, "B8G8R8_UINT"),
    describe(35, "B8G8R8_SINT"),
    describe(36, "B8G8R8_SRGB"),
    describe(37, "R8G8B8A8_UNORM", 4),
    describe(38, "R8G8B8A8_SNORM", 5),
    describe(41, "R8G8B8A8_UINT", 32),
    describe(42, "R8G8B8A8_SINT", 23),
    describe(43, "R8G8B8A8_SRGB"),
    describe(44, "B8G8R8A8_UNORM"),
    describe(45, "B8G8R8A8_SNORM"),
    describe(48, "B8G8R8A8_UINT"),
    describe(49, "B8G8R8A8_SINT"),
    describe(50, "B8G8R8A8_SRGB"),
    describe(51, "A8B8G8R8_UNORM_PACK32"),
    describe(52, "A8B8G8R8_SNORM_PACK32"),
    describe(55, "A8B8G8R8_UINT_PACK32"),
    describe(56, "A8B8G8R8_SINT_PACK32"),
    describe(57, "A8B8G8R8_SRGB_PACK32"),
    describe(58, "A2R10G10B10_UNORM_PACK32"),
    describe(59, "A2R10G10B10_SNORM_PACK32"),
    describe(62, "A2R10G10B10_UINT_PACK32"),
    describe(63, "A2R10G10B10_SINT_PACK32"),
    describe(64, "A2B10G10R10_UNORM_PACK32", 11),
    describe(65, "A2B10G10R10_SNORM_PACK32"),
    describe(68, "A2B10G10R10_UINT_PACK32", 34),
    describe(69, "A2B10G10R10_SINT_PACK32"),
    describe(70, "R16_UNORM", 14),
    describe(71, "R16_SNORM", 19),
    describe(74, "R16_UINT", 38),
    describe(75, "R16_SINT", 28),
    describe(76, "R16_SFLOAT", 9),
    describe(77, "R16G16_UNORM", 12),
    describe(78, "R16G16_SNORM", 17),
    describe(81, "R16G16_UINT", 36),
    describe(82, "R16G16_SINT", 26),
    describe(83, "R16G16_SFLOAT", 7),
    describe(84, "R16G16B16_UNORM"),
    describe(85, "R16G16B16_SNORM"),
    describe(88, "R16G16B16_UINT"),
    describe(89, "R16G16B16_SINT"),
    describe(90, "R16G16B16_SFLOAT"),
    describe(91, "R16G16B16A16_UNORM", 10),
    describe(92, "R16G16B16A16_SNORM", 16),
    describe(95, "R16G16B16A16_UINT", 31),
    describe(96, "R16G16B16A16_SINT", 22),
    describe(97, "R16G16B16A16_SFLOAT", 2),
    describe(98, "R32_UINT", 33),
    describe(99, "R32_SINT", 24),
    describe(100, "R32_SFLOAT", 3),
    describe(101, "R32G32_UINT", 35),
    describe(102, "R32G32_SINT", 25),
    describe(103, "R32G32_SFLOAT", 6),
    describe(104, "R32G32B32_UINT"),
    describe(105, "R32G32B32_SINT"),
    describe(106, "R32G32B32_SFLOAT"),
    describe(107, "R32G32B32A32_UINT", 30),
    describe(108, "R32G32B32A32_SINT", 21),
    describe(109, "R32G32B32A32_SFLOAT", 1),
    describe(110, "R64_UINT", 40),
    describe(111, "R64_SINT", 41),
    describe(122, "B10G11R11_UFLOAT_PACK32", 8),
    describe(123, "E5B9G9R9_UFLOAT_PACK32"),
    describe(124, "D16_UNORM"),
    describe(125, "X8_D24_UNORM_PACK32"),
    describe(126, "D32_SFLOAT"),
    describe(127, "S8_UINT"),
};

}  // namespace

std::span<const FormatInfo> all_formats() { return kFormats; }

const FormatInfo& format_info(Format format) {
  const auto* found = std::ranges::find(kFormats, format, &FormatInfo::format);
  if (found == kFormats.end()) {
    refuse_unsupported("images of VkFormat " + std::to_string(index_of(format)) +
                       " are not supported");
  }
  return *found;
}

Format format_named(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &FormatInfo::name);
  if (found == kFormats.end()) {
    refuse_unsupported("images of format " + std::string(name) + " are not supported");
  }
  return found->format;
}

std::optional<Format> format_from_spirv(uint8_t image_format) {
  const auto* found = std::ranges::find(kFormats, image_format, &FormatInfo::spirv);
  if (image_format == 0 || found == kFormats.end()) return std::nullopt;
  return found->format;
}

}  // namespace kiln::exec
