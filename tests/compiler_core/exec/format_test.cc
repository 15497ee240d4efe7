#include "compiler_core/exec/format.h"

#include <gmock/gmock.h>

#include <bit>
#include <cstring>
#include <random>

#include "compiler_core/exec/atomic.h"
#include "compiler_core/exec/small_float.h"
#include "compiler_core/support/refusal.h"

namespace kiln::exec {
namespace {

using Floats = std::array<float, 4>;
using testing::ElementsAre;
using testing::FloatNear;

Texel decode(std::string_view name, uint64_t bits) {
  return decode_texel(format_info(format_named(name)), reinterpret_cast<const std::byte*>(&bits));
}
Floats decode_floats(std::string_view name, uint64_t bits) {
  return std::bit_cast<Floats>(decode(name, bits));
}
uint64_t encode(std::string_view name, auto texel) {
  uint64_t bits = 0;
  encode_texel(format_info(format_named(name)), std::bit_cast<Texel>(texel),
               reinterpret_cast<std::byte*>(&bits));
  return bits;
}

TEST(Format, PlacesChannelsAsVulkanDoes) {
  EXPECT_THAT(decode_floats("R8G8B8A8_UNORM", 0xff000033), ElementsAre(0.2F, 0, 0, 1));
  EXPECT_THAT(decode_floats("B8G8R8A8_UNORM", 0x000000ff), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(decode_floats("R5G6B5_UNORM_PACK16", 0xf800), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(decode("A2B10G10R10_UINT_PACK32", 0x80300801), ElementsAre(1, 2, 3, 2));
  EXPECT_THAT(decode_floats("X8_D24_UNORM_PACK32", 0x12ffffff), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(decode("R16G16_SINT", 0x0002ffff), ElementsAre(~0U, 2, 0, 1));
  EXPECT_THAT(decode("R64_UINT", 0x500000007), ElementsAre(7, 5, 0, 0));
}

TEST(Format, DecodesEachEncoding) {
  EXPECT_THAT(decode_floats("R8G8_SNORM", 0x7f80), ElementsAre(-1, 1, 0, 1));
  EXPECT_THAT(decode_floats("R16G16_SFLOAT", 0x0001c000), ElementsAre(-2, 0x1p-24F, 0, 1));
  EXPECT_THAT(decode_floats("B10G11R11_UFLOAT_PACK32", 0x3c0U | 0x400U << 11U | 0x1c0U << 22U),
              ElementsAre(1, 2, 0.5F, 1));
  EXPECT_THAT(decode_floats("E5B9G9R9_UFLOAT_PACK32", 16U << 27U | 128U << 9U | 256U),
              ElementsAre(1, 0.5F, 0, 1));
  EXPECT_THAT(decode_floats("R8G8B8A8_SRGB", 0x33ff0080),
              ElementsAre(FloatNear(0.21586F, 1e-5F), 0, 1, 0.2F));
}

TEST(Format, ClampsWhatItCannotHold) {
  EXPECT_EQ(encode("R8G8B8A8_UNORM", Floats{-1, 2, NAN, 0.5F}), 0x8000ff00);
  EXPECT_EQ(encode("R8G8_SINT", std::array{-1000, 1000, 0, 0}), 0x7f80);
  EXPECT_EQ(encode("R16G16_SFLOAT", Floats{65519, 65520, 0, 0}), 0x7c007bff);
  EXPECT_EQ(encode("B10G11R11_UFLOAT_PACK32", Floats{-1, 0, 0, 0}), 0);
}

TEST(Format, EveryFormatKeepsWhatItDecoded) {
  std::mt19937 random(1);
  for (const FormatInfo& format : all_formats()) {
    for (int round = 0; round < 200; ++round) {
      std::array<uint32_t, 4> words;
      std::ranges::generate(words, std::ref(random));
      auto* bytes = reinterpret_cast<std::byte*>(words.data());
      const Texel first = decode_texel(format, bytes);
      const auto is_nan = [](float value) { return std::isnan(value); };
      if (!format.is_integer() && std::ranges::any_of(std::bit_cast<Floats>(first), is_nan))
        continue;
      encode_texel(format, first, bytes);
      ASSERT_EQ(decode_texel(format, bytes), first) << format.name;
    }
  }
}

TEST(Format, KnowsEverySpirvFormat) {
  EXPECT_EQ(format_from_spirv(0), std::nullopt);
  EXPECT_EQ(format_from_spirv(4), format_named("R8G8B8A8_UNORM"));
  for (uint8_t number = 1; number <= 41; ++number) EXPECT_TRUE(format_from_spirv(number));
}

TEST(Format, RefusesOthersByNumber) {
  EXPECT_THAT([] { format_info(Format{131}); },
              testing::ThrowsMessage<Refusal>(testing::HasSubstr("VkFormat 131")));
}

template <typename T>
T after(T old, AtomicUpdate update) {
  T place = old;
  EXPECT_EQ(apply_atomic(update, std::as_writable_bytes(std::span(&place, 1))), old);
  return place;
}

TEST(Atomic, WorksInTheWidthOfItsPlace) {
  EXPECT_EQ(after<uint32_t>(~0U, {AtomicOp::kAdd, 2}), 1);
  EXPECT_EQ(after<uint64_t>(~0U, {AtomicOp::kAdd, 2}), 0x100000001);
  EXPECT_EQ(after<uint32_t>(5, {AtomicOp::kSmin, ~0U}), ~0U);
  EXPECT_EQ(after<uint32_t>(5, {AtomicOp::kUmin, ~0U}), 5);
  EXPECT_EQ(after<uint32_t>(5, {AtomicOp::kCompareExchange, 9, 5}), 9);
  EXPECT_EQ(after<uint32_t>(5, {AtomicOp::kCompareExchange, 9, 4}), 5);
  EXPECT_EQ(after<uint16_t>(encode_half(1), {AtomicOp::kFadd, encode_half(2)}), encode_half(3));
}

}  // namespace
}  // namespace kiln::exec
