#include <absl/strings/str_cat.h>

#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

TEST(ControlFlow, BreaksOutOfADefaultOnlySwitchFromInsideAnIf) {
  const std::string module = compute_assembly({.body = R"(
    OpSelectionMerge %after None
    OpSwitch %zero %only
    %only = OpLabel
    %is_one = OpIEqual %bool %v0 %one
    OpSelectionMerge %rest None
    OpBranchConditional %is_one %early %rest
    %early = OpLabel
    OpBranch %after
    %rest = OpLabel
    OpStore %p2 %three
    OpBranch %after
    %after = OpLabel
    %result = OpPhi %uint %one %early %two %rest
    OpStore %p1 %result)"});
  EXPECT_THAT(run(module, {1, 0, 0}), ElementsAre(1, 1, 0));
  EXPECT_THAT(run(module, {5, 0, 0}), ElementsAre(5, 2, 3));
}

TEST(ControlFlow, ChangesLoopPhisAllAtOnceAndKeepsThemAfterTheLoop) {
  const std::string module = compute_assembly({.body = R"(
    OpBranch %loop
    %loop = OpLabel
    %a = OpPhi %uint %v0 %entry %b %loop
    %b = OpPhi %uint %v1 %entry %a %loop
    %left = OpPhi %uint %v2 %entry %fewer %loop
    %fewer = OpISub %uint %left %one
    %again = OpINotEqual %bool %left %zero
    OpLoopMerge %after %loop None
    OpBranchConditional %again %loop %after
    %after = OpLabel
    OpStore %p0 %a
    OpStore %p1 %b)"});
  EXPECT_THAT(run(module, {10, 20, 3}), ElementsAre(20, 10, 3));
  EXPECT_THAT(run(module, {10, 20, 4}), ElementsAre(10, 20, 4));
}

TEST(ControlFlow, UsesAccessChainsOfALoopAfterIt) {
  const std::string module = compute_assembly({.declarations = R"(
    %four = OpConstant %uint 4
    %array = OpTypeArray %uint %four
    %private_array = OpTypePointer Private %array
    %private = OpTypePointer Private %uint
    %values = OpConstantComposite %array %four %three %two %one
    %table = OpVariable %private_array Private %values)",
                                               .body = R"(
    OpBranch %loop
    %loop = OpLabel
    %n = OpPhi %uint %zero %entry %next %loop
    %from = OpAccessChain %private %table %n
    %to = OpAccessChain %word %data %zero %n
    %next = OpIAdd %uint %n %one
    %again = OpULessThan %bool %n %v0
    OpLoopMerge %after %loop None
    OpBranchConditional %again %loop %after
    %after = OpLabel
    %value = OpLoad %uint %from
    OpStore %to %value)"});
  EXPECT_THAT(run(module, {1, 0, 0}), ElementsAre(1, 3, 0));
}

TEST(ControlFlow, ComparesBothWordsOfA64BitSelector) {
  const std::string module = compute_assembly({.preamble = "OpCapability Int64",
                                               .declarations = R"(
    %ulong = OpTypeInt 64 0
    %pair = OpTypeVector %uint 2)",
                                               .body = R"(
    %halves = OpCompositeConstruct %pair %v0 %v1
    %selector = OpBitcast %ulong %halves
    OpSelectionMerge %after None
    OpSwitch %selector %after 1 %low 0x100000001 %high
    %low = OpLabel
    OpBranch %after
    %high = OpLabel
    OpBranch %after
    %after = OpLabel
    %result = OpPhi %uint %one %low %two %high %three %entry
    OpStore %p2 %result)"});
  EXPECT_EQ(run(module, {1, 0, 0})[2], 1);
  EXPECT_EQ(run(module, {1, 1, 0})[2], 2);
  EXPECT_EQ(run(module, {1, 2, 0})[2], 3);
}

TEST(ControlFlow, FallsThroughCasesAndTheDefault) {
  EXPECT_THAT(run_glsl(R"(
    for (uint n = 0; n < 7; ++n) {
      switch (n) {
        case 0: u[n] += 1;
        default: u[n] += 10;
        case 1: case 2: u[n] += 100; if (n == 2) break;
        case 3: u[n] += 1000; continue;
        case 4: break;
        case 6: return;
      }
      u[n] += 5;
    })",
                       Words(7)),
              ElementsAre(1111, 1100, 105, 1000, 5, 1110, 0));
}

TEST(ControlFlow, TakesThousandsOfCasesThatFallThrough) {
  std::string cases;
  for (int i = 0; i < 3000; ++i) absl::StrAppend(&cases, "case ", i, ": ++n;");
  EXPECT_EQ(run_glsl("uint n = 0; switch (u[0]) {" + cases + "} u[0] = n;", {1000})[0], 2000);
}

TEST(ControlFlow, JoinsPathsThatMeetBeforeTheirMergeBlock) {
  const std::string module = compute_assembly({.body = R"(
    %is_one = OpIEqual %bool %v0 %one
    OpSelectionMerge %after None
    OpBranchConditional %is_one %left %right
    %left = OpLabel
    OpBranch %join
    %right = OpLabel
    OpBranch %join
    %join = OpLabel
    %side = OpPhi %uint %two %left %three %right
    %sum = OpIAdd %uint %side %v0
    OpBranch %after
    %after = OpLabel
    OpStore %p0 %sum)"});
  EXPECT_THAT(run(module, {1}), ElementsAre(3));
  EXPECT_THAT(run(module, {7}), ElementsAre(10));
}

TEST(Functions, PassCompositesAndPointersAndReturnFromLoops) {
  const std::string module = compute_glsl(R"(
    struct Found { uint at; uvec2 around; };
    Found find(uint values[4], uint wanted, inout uint steps) {
      for (uint n = 1; n < 3; ++n, ++steps) {
        if (values[n] == wanted) return Found(n, uvec2(values[n - 1], values[n + 1]));
      }
      return Found(9, uvec2(0));
    })",
                                          R"(
    uint steps = 0;
    const Found found = find(uint[](u[0], u[1], u[2], u[3]), 7, steps);
    u[0] = found.at; u[1] = found.around.x; u[2] = found.around.y; u[3] = steps;)");
  EXPECT_THAT(run(module, {5, 6, 7, 8}), ElementsAre(2, 6, 8, 1));
}

TEST(Functions, InitialiseTheirVariablesOnEachCall) {
  const std::string module = compute_assembly(
                                 {.declarations = "%getter = OpTypeFunction %uint", .body = R"(
    %first = OpFunctionCall %uint %count
    %second = OpFunctionCall %uint %count
    OpStore %p0 %second)"}) + R"(
    %count = OpFunction %uint None %getter
    %start = OpLabel
    %counter = OpVariable %local Function %two
    %old = OpLoad %uint %counter
    OpStore %counter %three
    OpReturnValue %old
    OpFunctionEnd)";
  EXPECT_THAT(run(module, {0}), ElementsAre(2));
}

TEST(Functions, MayNotRecurse) {
  const std::string module = compute_assembly({.body = "%outer = OpFunctionCall %void %self"}) + R"(
    %self = OpFunction %void None %signature
    %start = OpLabel
    %inner = OpFunctionCall %void %self
    OpReturn
    OpFunctionEnd)";
  EXPECT_THAT(translation_verdict(module), is_invalid("is recursive"));
}

}  // namespace
}  // namespace kiln::spirv
