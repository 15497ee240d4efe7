// Slips that drivers accept give the words of the module that was meant.

#include <absl/strings/str_replace.h>

#include "tests/compiler_core/spirv/module_testing.h"

namespace kiln::spirv {
namespace {

void expect_repaired(const Parts& slip, const Parts& meant) {
  EXPECT_EQ(accepted(shader_text(slip)).words, accepted(shader_text(meant)).words);
}

std::string with_phi(const std::string& incoming) {
  return R"(OpSelectionMerge %join None
            OpBranchConditional %true %side %join
            %side = OpLabel
            OpBranch %join
            %join = OpLabel
            %700 = OpPhi %uint )" +
         incoming;
}

TEST(Repair, MergesEqualEntriesOfAPhi) {
  expect_repaired({.body = with_phi("%one %entry %one %entry %two %side")},
                  {.body = with_phi("%one %entry %two %side")});
}

TEST(Repair, RefusesUnequalEntriesOfAPhi) {
  EXPECT_THAT(verdict(shader_text({.body = with_phi("%one %entry %two %side %two %entry")})),
              AllOf(is_invalid("id 700"), is_invalid("twice")));
}

TEST(Repair, MovesAConstantOutOfAFunction) {
  expect_repaired({.body = "%six = OpConstant %uint 6 OpStore %cell %six"},
                  {.declarations = "%six = OpConstant %uint 6", .body = "OpStore %cell %six"});
}

TEST(Repair, PutsBlocksAfterTheirDominators) {
  const std::string first = "%first = OpLabel %sum = OpIAdd %uint %one %one OpBranch %second\n";
  const std::string second = R"(%second = OpLabel
                                OpSelectionMerge %last None
                                OpSwitch %sum %last
                                )";
  expect_repaired({.body = "OpBranch %first\n" + second + first + "%last = OpLabel"},
                  {.body = "OpBranch %first\n" + first + second + "%last = OpLabel"});
}

TEST(Repair, GivesAnAlignmentOfZeroAMeaning) {
  expect_repaired({.body = "%x = OpLoad %uint %cell Aligned 0 OpStore %cell %x Aligned 12"},
                  {.body = "%x = OpLoad %uint %cell Aligned 1 OpStore %cell %x Aligned 4"});
}

TEST(Repair, MergesPointerTypesThatAreMixedUp) {
  expect_repaired({.declarations = "%again = OpTypePointer Function %uint",
                   .body = "%copy = OpCopyObject %again %cell"},
                  {.body = "%copy = OpCopyObject %local %cell"});
}

TEST(Repair, DropsLayoutsFromPrivateTypesAlone) {
  const auto holding_array_in = [](const std::string& storage) {
    return absl::StrReplaceAll(R"(%array = OpTypeArray %uint %two
                                  %holder = OpTypeStruct %array
                                  %pointer = OpTypePointer STORAGE %holder
                                  %variable = OpVariable %pointer STORAGE)",
                               {{"STORAGE", storage}});
  };
  const std::string layout = "OpDecorate %array ArrayStride 8 OpMemberDecorate %holder 0 Offset 4";
  expect_repaired({.annotations = layout, .declarations = holding_array_in("Private")},
                  {.declarations = holding_array_in("Private")});

  const Module kept = accepted(shader_text({.annotations = layout + " OpDecorate %holder Block",
                                            .declarations = holding_array_in("PushConstant")}));
  EXPECT_THAT(find_all(kept, spv::Op::OpDecorate), testing::SizeIs(2));
  EXPECT_THAT(find_all(kept, spv::Op::OpMemberDecorate), testing::SizeIs(1));
}

TEST(Repair, DropsAConstantHintFromAValue) {
  const std::string body = "%copy = OpCopyObject %local %cell";
  expect_repaired({.annotations = "OpDecorate %copy Constant", .body = body}, {.body = body});
}

TEST(Repair, DeclaresAMissingExtension) {
  const Parts slip = {.annotations = "OpDecorate %sum NoSignedWrap",
                      .body = "%sum = OpIAdd %uint %one %two"};
  Parts meant = slip;
  meant.preamble = R"(OpExtension "SPV_KHR_no_integer_wrap_decoration")";
  expect_repaired(slip, meant);
}

TEST(Repair, RaisesTheVersion) {
  expect_repaired({.version = "1.0", .preamble = "OpCapability GroupNonUniform"},
                  {.version = "1.3", .preamble = "OpCapability GroupNonUniform"});
}

TEST(Repair, CompletesInterfacesWhenTheVersionPasses14) {
  const std::string declarations = R"(%uvec2 = OpTypeVector %uint 2
                                      %private = OpTypePointer Private %uvec2
                                      %variable = OpVariable %private Private)";
  const std::string body = "%x = OpLoad %uvec2 %variable %y = OpSelect %uvec2 %true %x %x";
  expect_repaired(
      {.version = "1.0", .declarations = declarations, .body = body},
      {.version = "1.4", .interface = "%variable", .declarations = declarations, .body = body});
}

TEST(Repair, AllowsAnUnsignedConversionOfAConstantBefore14) {
  const Module module = accepted(shader_text({.preamble = "OpCapability Int64",
                                              .declarations = R"(%ulong = OpTypeInt 64 0
                                               %wide = OpSpecConstantOp %ulong UConvert %one)",
                                              .body = "%sum = OpIAdd %ulong %wide %wide"}));
  EXPECT_EQ(module.words[kVersionWord], version_word(1, 3));
}

TEST(Repair, GivesAFragmentShaderAnOrigin) {
  const auto fragment_with = [](const std::string& mode) {
    return accepted(absl::StrReplaceAll(shader_text({}),
                                        {{"GLCompute", "Fragment"}, {"LocalSize 1 1 1", mode}}))
        .words;
  };
  EXPECT_EQ(fragment_with("EarlyFragmentTests"),
            fragment_with("EarlyFragmentTests OpExecutionMode %main OriginUpperLeft"));
  EXPECT_NE(fragment_with("OriginLowerLeft"), fragment_with("OriginUpperLeft"));
}

}  // namespace
}  // namespace kiln::spirv
