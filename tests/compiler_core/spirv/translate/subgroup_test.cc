#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

// What each lane n of one subgroup of eight leaves in r.
Words per_lane(const std::string& statements) {
  std::string declarations;
  for (const char* part :
       {"vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "clustered", "quad"}) {
    declarations += std::string("#extension GL_KHR_shader_subgroup_") + part + " : require\n";
  }
  declarations += "#extension GL_ARB_shader_ballot : require\nlayout(local_size_x = 8) in;";
  return run(compute_glsl(declarations, "const uint n = gl_SubgroupInvocationID; uint r = 0;" +
                                            statements + "u[n] = r;"),
             Words(8));
}

TEST(Subgroups, VoteAmongTheActiveLanes) {
  EXPECT_THAT(per_lane("if (n > 2) r = uint(subgroupElect()) + 2 * uint(subgroupAll(n > 1));"),
              ElementsAre(0, 0, 0, 3, 2, 2, 2, 2));
  EXPECT_THAT(per_lane(R"(
    if (n < 2) r = uint(subgroupAllEqual(vec2(1, n / 2))); else r = uint(subgroupAllEqual(n < 5));)"),
              ElementsAre(1, 1, 0, 0, 0, 0, 0, 0));
}

TEST(Subgroups, CountAndMaskBallots) {
  EXPECT_THAT(per_lane("r = subgroupBallotExclusiveBitCount(subgroupBallot(n % 3 == 0));"),
              ElementsAre(0, 1, 1, 1, 2, 2, 2, 3));
  EXPECT_THAT(
      per_lane("r = subgroupBallotFindMSB(uvec4(~0u)) + uint(subgroupInverseBallot(uvec4(6)));"),
      ElementsAre(7, 8, 8, 7, 7, 7, 7, 7));
  EXPECT_THAT(per_lane("r = gl_SubgroupGtMask.x;"),
              ElementsAre(0xfe, 0xfc, 0xf8, 0xf0, 0xe0, 0xc0, 0x80, 0));
  EXPECT_THAT(per_lane("r = uint(ballotARB(n != 1) & gl_SubGroupLeMaskARB);"),
              ElementsAre(1, 1, 5, 13, 29, 61, 125, 253));
}

TEST(Subgroups, ReduceAndScan) {
  EXPECT_THAT(per_lane("r = subgroupInclusiveAdd(n);"), ElementsAre(0, 1, 3, 6, 10, 15, 21, 28));
  EXPECT_THAT(per_lane("r = uint(subgroupClusteredMax(float(n), 4)) + subgroupClusteredAdd(n, 1);"),
              ElementsAre(3, 4, 5, 6, 11, 12, 13, 14));
}

TEST(Subgroups, Shuffle) {
  EXPECT_THAT(per_lane("r = subgroupQuadSwapVertical(n);"), ElementsAre(2, 3, 0, 1, 6, 7, 4, 5));
  EXPECT_THAT(per_lane("r = subgroupQuadBroadcast(n, 1);"), ElementsAre(1, 1, 1, 1, 5, 5, 5, 5));
  EXPECT_THAT(per_lane("r = subgroupShuffleUp(n, 2); if (n < 2) r = 9;"),
              ElementsAre(9, 9, 0, 1, 2, 3, 4, 5));
}

TEST(Subgroups, RotateWithinClusters) {
  const std::string module = compute_assembly({.preamble = "OpCapability GroupNonUniformRotateKHR",
                                               .interface = "%lane_input",
                                               .annotations = R"(
    OpDecorate %size BuiltIn WorkgroupSize
    OpDecorate %lane_input BuiltIn SubgroupLocalInvocationId)",
                                               .declarations = R"(
    %four = OpConstant %uint 4
    %eight = OpConstant %uint 8
    %triple = OpTypeVector %uint 3
    %size = OpConstantComposite %triple %eight %one %one
    %input = OpTypePointer Input %uint
    %lane_input = OpVariable %input Input)",
                                               .body = R"(
    %lane = OpLoad %uint %lane_input
    %rotated = OpGroupNonUniformRotateKHR %uint %three %lane %one %four
    %own = OpAccessChain %word %data %zero %lane
    OpStore %own %rotated)"});
  EXPECT_THAT(run(module, Words(8)), ElementsAre(1, 2, 3, 0, 5, 6, 7, 4));
}

TEST(Subgroups, ComeTogetherOnlyAtMergeBlocks) {
  EXPECT_THAT(per_lane(R"(
    for (uint k = 0;; ++k) if (k == n / 3) { r = subgroupAdd(1); break; }
    r += 10 * subgroupAdd(1);)"),
              ElementsAre(83, 83, 83, 83, 83, 83, 82, 82));
}

}  // namespace
}  // namespace kiln::spirv
