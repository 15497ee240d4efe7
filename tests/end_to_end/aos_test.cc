// The narrow path for simple fragment shaders, with a pixel's channels side by side.

#include <gmock/gmock.h>

#include "tests/end_to_end/cpu_shader.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr uint32_t kAosWidth = 4;
constexpr uint32_t kSoaWidth = 8;

// `sum` is read again after it has gone into a vector, and that vector has several sources.
constexpr const char* kMix = R"(
  float sum = a.x + a.y;
  first = vec4(b.w, sum, a.z * b.z, 1);
  second = mix(a, b.wzyx, 0.25) * (sum * 3) + dot(a.xyz, b.xyz);)";

CpuShader fragment_shader(const std::string& body,
                          const CpuOptions& options = {.lanes = kSoaWidth}) {
  return {Stage::kFragment, R"(
    layout(location = 0) in vec4 a;
    layout(location = 1) in vec4 b;
    layout(location = 0) out vec4 first;
    layout(location = 1) out vec4 second;
    void main() {)" + body + "}",
          options};
}

uint32_t width_of(const CpuShader& shader) { return shader.artifact().stats.simd_width(); }

TEST(AosTest, GivesKnownAnswersAndSoDoesTheGeneralPath) {
  const CpuShader aos = fragment_shader(kMix);
  const CpuShader soa = fragment_shader(kMix, {.lanes = kSoaWidth, .avoid_aos = true});
  ASSERT_EQ(width_of(aos), kAosWidth);
  ASSERT_EQ(width_of(soa), kSoaWidth);

  constexpr uint32_t kPixels = 20;
  const exec::Job job{
      .items = kPixels,
      .inputs = {
          {{location(0)}, words(tabulate(kPixels, [](float i) { return Vec4{i, 4, 8, 0}; }))},
          {{location(1)}, words(std::vector(kPixels, Vec4{4, 8, 12, 16}))}}};
  const exec::Attributes outputs = aos.run(job);
  EXPECT_EQ(floats(outputs.at({location(0)})),
            tabulate(kPixels, [](float i) { return Vec4{16, i + 4, 96, 1}; }));
  EXPECT_EQ(floats(outputs.at({location(1)})), tabulate(kPixels, [](float i) {
              Vec4 mixed = {0.75F * i + 4, 6, 8, 1};
              for (float& channel : mixed) channel = channel * (3 * i + 12) + 4 * i + 128;
              return mixed;
            }));
  EXPECT_TRUE(soa.run(job) == outputs);
}

TEST(AosTest, BothOfItsPrepassesChangeTheShader) {
  const CpuShader shader = fragment_shader(kMix);
  const std::string reread = shader.ir_after("read_sources_from_vectors");
  EXPECT_NE(reread, shader.ir_after("remove_dead_code.2"));
  EXPECT_THAT(reread, Not(HasSubstr("write_mask")));
  EXPECT_THAT(shader.ir_after("lower_vectors_to_write_masks"), HasSubstr("write_mask"));
}

TEST(AosTest, IsOnlyForStraightColourArithmetic) {
  EXPECT_EQ(width_of(fragment_shader("first = a * b;")), kAosWidth);
  for (const char* body :
       {"if (a.x > 0) discard; first = b;", "first = dFdx(a);", "first = sin(a);",
        "first = gl_FragCoord;", "first = a; while (first.x < b.x) first *= 2;"}) {
    EXPECT_EQ(width_of(fragment_shader(body)), kSoaWidth) << body;
  }
}

}  // namespace
}  // namespace kiln::test
