// Modules that mean the same get the same words, and what is left out is recorded.

#include <absl/strings/str_replace.h>

#include "tests/compiler_core/spirv/module_testing.h"
#include "tests/support/glsl.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::SizeIs;

std::vector<uint32_t> words_of(const Parts& parts) { return accepted(shader_text(parts)).words; }

constexpr const char* kTwoInputs = R"(
    %uvec3 = OpTypeVector %uint 3
    %input = OpTypePointer Input %uvec3
    %a = OpVariable %input Input
    %b = OpVariable %input Input)";

TEST(NormalForm, IgnoresDebugInformationFromGlslang) {
  constexpr std::string_view kSource = R"(#version 450
    layout(binding = 0) buffer Data { float values[]; };
    void main() { for (int i = 0; i < 7; ++i) values[i] = sqrt(values[i + 3]); })";
  const auto words_with = [&](const std::string& flag) {
    return accepted(test::compile_glsl(Stage::kCompute, kSource, {.flags = {flag}})).words;
  };
  EXPECT_EQ(words_with("-g"), words_with("-g0"));
}

TEST(NormalForm, IgnoresNonSemanticInstructionsAndTheConstantsThatTheyUse) {
  EXPECT_EQ(words_of({.preamble = R"(OpExtension "SPV_KHR_non_semantic_info"
                                     %printf = OpExtInstImport "NonSemantic.DebugPrintf")",
                      .annotations = R"(%format = OpString "%f"
                                        OpSource Slang 1
                                        OpModuleProcessed "-O")",
                      .declarations = "%half = OpConstant %float 0.5",
                      .body = R"(OpLine %format 1 2
                                 %call = OpExtInst %void %printf 1 %format %half %two
                                 OpStore %cell %one)"}),
            words_of({.body = "OpStore %cell %one"}));
}

TEST(NormalForm, IgnoresReflectionDecorations) {
  EXPECT_EQ(words_of({.preamble = R"(OpExtension "SPV_GOOGLE_hlsl_functionality1")",
                      .annotations = R"(OpDecorateString %cell UserSemantic "COLOR")"}),
            words_of({}));
}

TEST(NormalForm, IgnoresASourceLanguageThatTheGrammarLacks) {
  const std::vector<uint32_t> plain = words_of({});
  std::vector<uint32_t> tagged = plain;
  tagged.insert(tagged.end(), {first_word(OpSource, 3), 999, 1});
  EXPECT_EQ(accepted(bytes_of(tagged)).words, plain);
}

TEST(NormalForm, IgnoresIdNumbersAndTheOrderOfLists) {
  const std::string reordered =
      shader_text({.preamble = "OpCapability Int16 OpCapability Int64 OpCapability Shader",
                   .interface = "%b %a",
                   .annotations = R"(OpDecorate %b BuiltIn WorkgroupId
                                     OpDecorate %a BuiltIn LocalInvocationId)",
                   .declarations = kTwoInputs});
  EXPECT_EQ(accepted(absl::StrReplaceAll(reordered, {{"%a", "%900"}, {"%uint", "%77"}})).words,
            words_of({.preamble = "OpCapability Int64 OpCapability Int16",
                      .interface = "%a %b",
                      .annotations = R"(OpDecorate %a BuiltIn LocalInvocationId
                                        OpDecorate %b BuiltIn WorkgroupId)",
                      .declarations = kTwoInputs}));
}

TEST(NormalForm, TellsDifferentCodeApart) {
  EXPECT_NE(words_of({.body = "OpStore %cell %one"}), words_of({.body = "OpStore %cell %two"}));
}

TEST(NormalForm, ExpandsDecorationGroups) {
  const std::string declarations = R"(
      %pair = OpTypeStruct %uint %uint
      %private = OpTypePointer Private %pair
      %variable = OpVariable %private Private)";
  EXPECT_EQ(words_of({.annotations = R"(OpDecorate %group RelaxedPrecision
                                        %group = OpDecorationGroup
                                        OpGroupDecorate %group %cell %variable
                                        OpGroupMemberDecorate %group %pair 1)",
                      .declarations = declarations}),
            words_of({.annotations = R"(OpDecorate %cell RelaxedPrecision
                                        OpDecorate %variable RelaxedPrecision
                                        OpMemberDecorate %pair 1 RelaxedPrecision)",
                      .declarations = declarations}));
}

TEST(NormalForm, KeepsAnUnusedWorkgroupSize) {
  const Module module =
      accepted(shader_text({.annotations = "OpDecorate %size BuiltIn WorkgroupSize",
                            .declarations = R"(%uvec3 = OpTypeVector %uint 3
                                               %size = OpConstantComposite %uvec3 %two %one %one)"}));
  EXPECT_THAT(find_all(module, OpConstantComposite), SizeIs(1));
}

TEST(NormalForm, KeepsLiteralsThatLookLikeIds) {
  const Module module = accepted(shader_text({.preamble = "OpCapability Int64",
                                              .declarations = R"(%ulong = OpTypeInt 64 0
                                                                 %key = OpConstant %ulong 5)",
                                              .body = R"(OpSelectionMerge %end None
                                                         OpSwitch %key %end 0x900000003 %end
                                                         %end = OpLabel)"}));
  const Instruction choice = find_all(module, OpSwitch).at(0);
  EXPECT_THAT(choice.words_from(2), ElementsAre(choice[2], 3, 9, choice[2]));
}

TEST(NormalForm, KeepsTypesThatPointToThemselves) {
  const Module module = accepted(test::compile_glsl(Stage::kCompute, R"(#version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Node;
    layout(buffer_reference) buffer Node { Node next[2]; int value; };
    layout(push_constant) uniform Root { Node root; };
    void main() { root.next[1].value = 1; })"));
  EXPECT_THAT(find_all(module, OpTypeForwardPointer), SizeIs(1));
}

TEST(NormalForm, RecordsTheFilesIdsAndNames) {
  const Module module = accepted(shader_text(
      {.annotations = R"(OpName %500 "total")", .body = "%500 = OpIAdd %uint %one %two"}));
  const Id sum = find_all(module, OpIAdd).at(0).id(2);
  EXPECT_THAT(module.origin.ids, SizeIs(module.words[kBoundWord]));
  EXPECT_EQ(module.origin.ids.at(static_cast<size_t>(sum)), Id{500});
  EXPECT_EQ(module.origin.names.at(sum), "total");
}

TEST(NormalForm, ListsEntryPointsAndSpecConstants) {
  using enum SpecConstant::Kind;
  const Module module = accepted(test::compile_glsl(Stage::kVertex, R"(#version 450
    layout(constant_id = 9) const int count = -2;
    layout(constant_id = 1) const bool fast = true;
    layout(constant_id = 4) const double scale = 1.0;
    void main() { gl_Position = vec4(count, fast, scale, 1); })",
                                                    {.target_env = "opengl"}));
  EXPECT_THAT(module.entry_points, ElementsAre(FieldsAre("main", Stage::kVertex)));
  EXPECT_THAT(module.spec_constants,
              ElementsAre(FieldsAre(SpecId{1}, kBool, 1, 1),
                          FieldsAre(SpecId{4}, kFloat, 64, 0x3ff0000000000000),
                          FieldsAre(SpecId{9}, kSigned, 32, 0xfffffffe)));
}

}  // namespace
}  // namespace kiln::spirv
