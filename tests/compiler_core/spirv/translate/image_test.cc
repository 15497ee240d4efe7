#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

// A 4x4 image at binding 1, whose texel at (x, y) is 4y + x.
class Images : public testing::Test {
 protected:
  Words run_with_image(const std::string& declarations, const std::string& body, size_t results,
                       const Specialisation& specialisation = {}) {
    const exec::Resource resource{
        .image = {.format = format,
                  .width = 4,
                  .height = 4,
                  .data = std::as_writable_bytes(std::span(texels))},
        .sampler = {.mag_filter = exec::Filter::kNearest, .min_filter = exec::Filter::kNearest}};
    return run(compute_glsl(declarations, body), Words(results), specialisation,
               {.resources = {{.binding = 1, .elements = {resource, {}, {}, resource}}}});
  }

  exec::Format format = kR32Float;
  Words texels = words_of({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
};

TEST_F(Images, SampleFetchAndQuery) {
  EXPECT_THAT(floats_of(run_with_image("layout(binding = 1) uniform sampler2D s;", R"(
    f[0] = textureLod(s, vec2(0.3, 0.6), 0).x;
    f[1] = textureProjLodOffset(s, vec4(0.6, 1.2, 9, 2), 0, ivec2(1, -1)).x;
    f[2] = textureGrad(s, vec2(0.9), vec2(0.1, 0), vec2(0, 0.1)).x;
    f[3] = texelFetch(s, ivec2(3, 0), 0).x;
    f[4] = textureSize(s, 0).y + textureQueryLevels(s);)",
                                       5)),
              ElementsAre(9, 6, 15, 3, 5));
}

TEST_F(Images, GatherWithFourOffsetsAndReportResidency) {
  EXPECT_THAT(floats_of(run_with_image(R"(
    #extension GL_ARB_sparse_texture2 : require
    layout(binding = 1) uniform sampler2D s;)",
                                       R"(
    vec4 texels;
    const ivec2 offsets[] = {{0, 0}, {1, 0}, {-1, 2}, {2, -1}};
    f[4] = float(sparseTexelsResidentARB(sparseTextureGatherOffsetsARB(s, vec2(0.5), offsets, texels)));
    for (int n = 0; n < 4; ++n) f[n] = texels[n];)",
                                       5)),
              ElementsAre(5, 6, 12, 3, 1));
}

TEST_F(Images, PassThroughFunctionsAndArraysOfArrays) {
  EXPECT_THAT(floats_of(run_with_image(
                  R"(
    layout(binding = 1) uniform texture2D t[2][2];
    layout(binding = 1) uniform samplerShadow s;
    float test(texture2D row[2], uint at, samplerShadow with, float depth) {
      return textureLod(sampler2DShadow(row[at], with), vec3(0.3, 0.1, depth), 0);
    })",
                  "f[0] = test(t[u[1] + 1], 1, s, 0.5); f[1] = test(t[1], 0, s, 0.5);", 2)),
              ElementsAre(1, 0));
}

TEST_F(Images, ShareABindingBetweenTypes) {
  const std::string declarations = R"(
    layout(constant_id = 0) const bool kLayered = false;
    layout(binding = 1) uniform sampler2D plain;
    layout(binding = 1) uniform sampler2DArray layered;)";
  const std::string body = R"(
    if (kLayered) f[0] = texelFetch(layered, ivec3(1, 1, 0), 0).x;
    else f[0] = texelFetch(plain, ivec2(2, 0), 0).x;)";
  EXPECT_THAT(floats_of(run_with_image(declarations, body, 1)), ElementsAre(2));
  EXPECT_THAT(floats_of(run_with_image(declarations, body, 1, {{SpecId{0}, 1}})), ElementsAre(5));
}

TEST_F(Images, WriteReadAndUpdateAtomically) {
  format = kR32Uint;
  EXPECT_THAT(run_with_image("layout(binding = 1, r32ui) uniform uimage2D image;", R"(
    const ivec2 at = ivec2(1, 2);
    imageStore(image, at, uvec4(40));
    u[0] = imageAtomicAdd(image, at, 2);
    u[1] = imageAtomicCompSwap(image, at, 42, 7);
    u[2] = imageLoad(image, at).x;)",
                             3),
              ElementsAre(40, 42, 7));
  EXPECT_EQ(texels[9], 7);
}

}  // namespace
}  // namespace kiln::spirv
