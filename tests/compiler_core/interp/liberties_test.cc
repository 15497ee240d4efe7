#include <bit>
#include <set>

#include "tests/compiler_core/interp/interpreter_testing.h"

namespace kiln::interp {
namespace {

// What data[0] becomes over many seeds. The words after it are 0, and the floats 3 and 0.1.
std::set<uint32_t> results_of(const std::string& body, Options options = {}) {
  const ir::Shader shader =
      shader_of(Stage::kCompute,
                "layout(local_size_x = 4) in; shared uint common_word; void main() {" + body + "}");
  std::set<uint32_t> results;
  for (uint64_t seed = 0; seed < 64; ++seed) {
    options.liberty_seed = seed;
    results.insert(compute(
        shader, {0, 0, std::bit_cast<uint32_t>(3.F), std::bit_cast<uint32_t>(0.1F)}, options)[0]);
  }
  return results;
}

TEST(Liberties, LeaveDefinedResultsAlone) {
  for (const char* body : {"floats[0] = floats[2] * floats[2] + 1;",
                           "precise float x = floats[2] * floats[3]; floats[0] = x;",
                           "atomicAdd(data[0], gl_LocalInvocationIndex);",
                           "uint table[2]; data[0] = table[data[1]];"}) {
    EXPECT_EQ(results_of(body).size(), 1) << body;
  }
}

TEST(Liberties, RoundEitherWay) {
  const auto nearest = std::bit_cast<uint32_t>(3.F * 0.1F);
  EXPECT_THAT(results_of("floats[0] = floats[2] * floats[3];"),
              testing::ElementsAre(nearest - 1, nearest, nearest + 1));
}

TEST(Liberties, MakeUpWhatIsUnspecified) {
  for (const char* body : {"data[0] = 7 / data[1];", "data[0] = uint(-floats[2]);",
                           "floats[0] = pow(-floats[2], floats[3]);", "data[0] = common_word;",
                           "data[0] = subgroupShuffle(1, 5 + data[1]);",
                           "uint table[2] = uint[](1, 1); data[0] = table[data[1] + 2];",
                           "data[0] = gl_LocalInvocationIndex;",
                           "atomicExchange(data[0], gl_LocalInvocationIndex);"}) {
    EXPECT_GE(results_of(body).size(), 4) << body;
  }
}

TEST(Liberties, MayIncludeUnwrittenVariables) {
  EXPECT_GE(
      results_of("uint table[2]; data[0] = table[data[1]];", {.variables_start_undefined = true})
          .size(),
      4);
}

}  // namespace
}  // namespace kiln::interp
