// A large shader is generated as several functions. Values and control flow must cross between
// them.

#include <gmock/gmock.h>

#include "tests/end_to_end/cpu_shader.h"

namespace kiln::test {
namespace {

using Numbers = std::vector<uint32_t>;

constexpr uint32_t kInvocations = 24;
constexpr uint32_t kRounds = 3;
constexpr uint32_t kSteps = 400;

// Long enough to be cut, whatever scope it stands in.
std::string stir_text() {
  std::string text;
  for (uint32_t step = 0; step < kSteps; ++step) {
    text += "x = (x ^ x >> 7) * 3u + " + std::to_string(step) + "u;\n";
  }
  return text;
}

uint32_t stir(uint32_t x) {
  for (uint32_t step = 0; step < kSteps; ++step) x = (x ^ x >> 7U) * 3 + step;
  return x;
}

Numbers expected(Numbers x, bool passes_round) {
  Numbers y(kInvocations, 1);
  for (uint32_t round = 0; round < kRounds; ++round) {
    for (uint32_t i = 0; i < kInvocations; ++i) {
      x[i] = round == 1 ? stir(x[i]) + 1 : x[i] % 2 == 0 ? stir(x[i] + y[i]) : x[i];
    }
    if (passes_round) std::ranges::rotate(x, x.begin() + 1);
    std::swap(x, y);
  }
  return tabulate(kInvocations, [&](uint32_t i) { return x[i] - y[i]; });
}

using LargeShaderTest = EachWidthTest;
INSTANTIATE_TEST_SUITE_P(Lanes, LargeShaderTest, each_width(), testing::PrintToStringParamName());

TEST_P(LargeShaderTest, IsCutInsideLoopsAndBranches) {
  for (const bool passes_round : {false, true}) {
    const std::string pass = "ring[own] = x; barrier(); x = ring[(own + 1) % 24]; barrier();";
    const CpuShader shader = compile(Stage::kCompute, R"(
      layout(local_size_x = 24) in;
      layout(binding = 0) buffer Data { uint values[]; };
      layout(push_constant) uniform Push { uint rounds; };
      shared uint ring[24];
      void main() {
        uint own = gl_LocalInvocationIndex, x = values[own], y = 1;
        for (uint round = 0; round < rounds; ++round) {
          if (round == 1) {)" + stir_text() + R"(x += 1;
          } else if (x % 2 == 0) {
            x += y;)" + stir_text() + "}" + (passes_round ? pass : "") +
                                                          R"(
          uint old = y; y = x; x = old;
        }
        values[own] = x - y;
      })");
    EXPECT_THAT(shader.artifact().binary, testing::HasSubstr("kiln_part"));

    Numbers values = tabulate(kInvocations, [](uint32_t i) { return i * i + i / 3; });
    const Numbers wanted = expected(values, passes_round);
    shader.run({.resources = {buffer(0, values)}, .push = std::as_bytes(std::span(&kRounds, 1))});
    EXPECT_EQ(values, wanted);
  }
}

}  // namespace
}  // namespace kiln::test
