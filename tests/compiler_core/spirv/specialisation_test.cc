// Values of specialisation constants, as users type them.

#include "tests/compiler_core/spirv/module_testing.h"

namespace kiln::spirv {
namespace {

using enum SpecConstant::Kind;
constexpr SpecId kId{3};

absl::StatusOr<Specialisation> parse(SpecConstant::Kind kind, uint8_t bits, const char* text) {
  return parse_specialisation({{kId, kind, bits, 99}}, {{kId, text}});
}

TEST(Specialisation, ReadsValuesByType) {
  const std::tuple<SpecConstant::Kind, uint8_t, const char*, uint64_t> cases[] = {
      {kBool, 1, "True", 1},
      {kBool, 1, "0", 0},
      {kSigned, 32, "-1", 0xffffffff},
      {kSigned, 8, "-128", 0x80},
      {kUnsigned, 32, " +010 ", 10},
      {kUnsigned, 32, "0X1F", 31},
      {kUnsigned, 64, "18446744073709551615", UINT64_MAX},
      {kFloat, 32, "0.5f", 0x3f000000},
      {kFloat, 32, "2", 0x40000000},
      {kFloat, 32, "-inf", 0xff800000},
      {kFloat, 32, "0x3f800000", 0x3f800000},
      {kFloat, 64, "1e0", 0x3ff0000000000000},
      {kFloat, 16, "-1.5", 0xbe00},
      {kFloat, 16, "65504", 0x7bff},
      {kFloat, 16, "2049", 0x6800},
      {kFloat, 16, "6e-8", 1},
      {kFloat, 16, "0", 0},
  };
  for (const auto& [kind, bits, text, expected] : cases) {
    EXPECT_EQ(parse(kind, bits, text).value(), (Specialisation{{kId, expected}})) << text;
  }
}

TEST(Specialisation, RefusesValuesThatDoNotFit) {
  const std::tuple<SpecConstant::Kind, uint8_t, const char*> cases[] = {
      {kBool, 1, "2"},   {kSigned, 8, "-129"}, {kUnsigned, 8, "256"}, {kSigned, 32, "1.5"},
      {kSigned, 32, ""}, {kFloat, 32, "0,5"},  {kFloat, 32, "1e99"},  {kFloat, 16, "65520"},
      {kSigned, 0, "1"}, {kUnsigned, 65, "1"},
  };
  for (const auto& [kind, bits, text] : cases) {
    EXPECT_THAT(parse(kind, bits, text).status(), is_invalid("constant 3 takes")) << text;
  }
}

TEST(Specialisation, DropsDefaultsAndIdsThatTheModuleLacks) {
  EXPECT_THAT(parse_specialisation({{kId, kSigned, 32, 7}}, {{kId, "7"}, {SpecId{4}, "x"}}).value(),
              testing::IsEmpty());
}

TEST(Specialisation, GivesOneValueToConstantsThatShareAnId) {
  EXPECT_EQ(
      parse_specialisation({{kId, kSigned, 32, 1}, {kId, kSigned, 32, 7}}, {{kId, "7"}}).value(),
      (Specialisation{{kId, 7}}));
  EXPECT_THAT(
      parse_specialisation({{kId, kSigned, 32, 1}, {kId, kFloat, 32, 1}}, {{kId, "7"}}).status(),
      is_invalid("several types"));
}

}  // namespace
}  // namespace kiln::spirv
