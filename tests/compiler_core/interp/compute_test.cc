#include "compiler_core/support/refusal.h"
#include "tests/compiler_core/interp/interpreter_testing.h"

namespace kiln::interp {
namespace {

using testing::ElementsAre;

// `body` has the invocation's index in `i`.
std::vector<uint32_t> run(uint32_t invocations, const std::string& globals, const std::string& body,
                          const Options& options = {.lanes = 4}) {
  const std::string source = "layout(local_size_x = " + std::to_string(invocations) + ") in;" +
                             globals + "void main() { uint i = gl_LocalInvocationIndex;" + body +
                             "}";
  return compute(shader_of(Stage::kCompute, source), std::vector<uint32_t>(invocations), options);
}

TEST(Interpreter, LanesLeaveLoopsAndFunctionsApart) {
  EXPECT_THAT(run(7, R"(
    uint collatz(uint n) {
      for (uint steps = 0;; ++steps) {
        if (n == 1) return steps;
        if (n % 2 == 0) { n /= 2; continue; }
        n = 3 * n + 1;
      }
    })",
                  "data[i] = collatz(i + 1);"),
              ElementsAre(0, 1, 7, 2, 5, 8, 16));
}

TEST(Interpreter, LanesReconverge) {
  EXPECT_THAT(run(4, "", R"(
    if (i % 2 == 1) data[i] = subgroupBallot(true).x << 4;
    for (uint n = 0; n < i; ++n) data[i] += 256;
    data[i] += subgroupBallot(true).x;)"),
              ElementsAre(0x00f, 0x1af, 0x20f, 0x3af));
}

TEST(Interpreter, ReducesOverActiveLanes) {
  EXPECT_THAT(run(6, "", "if (i != 1) data[i] = subgroupExclusiveAdd(i + 1);"),
              ElementsAre(0, 0, 1, 4, 0, 5));
  EXPECT_THAT(run(4, "", "data[i] = subgroupClusteredMax(i, 2) + 10 * subgroupShuffleXor(i, 3);"),
              ElementsAre(31, 21, 13, 3));
}

TEST(Interpreter, SubgroupsWaitAtBarriers) {
  const std::string body = R"(
    ring[i] = i;
    for (int n = 0; n < 3; ++n) {
      barrier();
      uint next = ring[(i + 1) % 6];
      barrier();
      ring[i] = next;
    }
    data[i] = ring[i];)";
  for (const Options& options : {Options{.lanes = 4}, Options{.lanes = 4, .liberty_seed = 1}}) {
    EXPECT_THAT(run(6, "shared uint ring[6];", body, options), ElementsAre(3, 4, 5, 0, 1, 2));
  }
}

TEST(Interpreter, IndexesAndCopiesVariables) {
  EXPECT_THAT(run(3, "struct S { uint a; uvec2 b[3]; };", R"(
    S s = S(7, uvec2[](uvec2(1, 2), uvec2(3, 4), uvec2(5, 6)));
    S copy = s;
    s.b[i][i % 2] = 0;
    data[i] = 10 * copy.b[i].y + s.b[i].x;)"),
              ElementsAre(20, 43, 60));
}

TEST(Interpreter, ContainsAccessesPastABuffer) {
  EXPECT_THAT(run(2, "", "data[i + 2] = 9; data[i] = data[i + 2] + data.length();"),
              ElementsAre(2, 2));
}

TEST(Interpreter, RefusesAJobThatDoesNotEnd) {
  EXPECT_THAT([] { run(1, "", "while (data[0] == 0) {}", {.step_limit = 1000}); },
              testing::ThrowsMessage<Refusal>(testing::HasSubstr("within 1000 steps")));
}

}  // namespace
}  // namespace kiln::interp
