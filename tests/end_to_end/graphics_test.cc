// Each graphics stage, from GLSL to known answers. No job fills its last batch.

#include <gmock/gmock.h>

#include "compiler_core/exec/format.h"
#include "compiler_core/support/refusal.h"
#include "tests/end_to_end/cpu_shader.h"

namespace kiln::test {
namespace {

using exec::Builtin;
using testing::ElementsAre;

constexpr exec::Slot kPosition{Builtin::kPosition};
constexpr uint32_t kItems = 37;

exec::AttributeKey per_vertex(exec::Slot slot) { return {.slot = slot, .per_vertex = true}; }

// The four pixels of each of `count` quads in a row, as (x, y, 0, 0).
std::vector<Vec4> quads(uint32_t count) {
  return tabulate(4 * count, [](uint32_t i) {
    const uint32_t x = i / 4 * 2 + i % 2;
    const uint32_t y = i / 2 % 2;
    return Vec4{static_cast<float>(x), static_cast<float>(y)};
  });
}

exec::Job job_on(const std::vector<Vec4>& pixels) {
  return {.items = static_cast<uint32_t>(pixels.size()),
          .inputs = {{{location(0)}, words(pixels)}}};
}

using GraphicsTest = EachWidthTest;
INSTANTIATE_TEST_SUITE_P(Lanes, GraphicsTest, each_width(), testing::PrintToStringParamName());

TEST_P(GraphicsTest, VertexShaderTransformsAttributesAndSeesItsIndex) {
  const CpuShader shader = compile(Stage::kVertex, R"(
    layout(binding = 0) uniform Camera { mat4 transform; };
    layout(location = 0) in vec2 place;
    layout(location = 3) out uint tag;
    void main() {
      gl_Position = transform * vec4(place, 0, 1);
      tag = gl_VertexIndex % 2 == 0 ? gl_VertexIndex * 10 : 7;
    })");
  std::vector<Vec4> columns = {{2, 0, 0, 0}, {0, 0, 3, 0}, {9, 9, 9, 9}, {5, 6, 0, 1}};
  exec::Job job = job_on(tabulate(kItems, [](float i) { return Vec4{i, i + 1}; }));
  job.resources = {buffer(0, columns)};
  job.inputs[{{Builtin::kVertexIndex}}] = tabulate(kItems, [](uint32_t i) { return Words{i}; });

  const exec::Attributes outputs = shader.run(job);
  EXPECT_EQ(floats(outputs.at({kPosition})),
            tabulate(kItems, [](float i) { return Vec4{2 * i + 5, 6, 3 * i + 3, 1}; }));
  EXPECT_EQ(outputs.at({location(3)}),
            tabulate(kItems, [](uint32_t i) { return Words{i % 2 == 0 ? i * 10 : 7}; }));
}

TEST_P(GraphicsTest, ControlShaderReadsOtherVerticesAfterABarrier) {
  const CpuShader shader = compile(Stage::kTessControl, R"(
    layout(vertices = 5) out;
    layout(location = 0) in float given[];
    layout(location = 0) out float doubled[];
    layout(location = 1) out float next[];
    layout(location = 2) patch out float total;
    void main() {
      doubled[gl_InvocationID] = 2 * given[gl_InvocationID % 3];
      barrier();
      next[gl_InvocationID] = doubled[(gl_InvocationID + 1) % 5];
      if (gl_InvocationID == 4) total = doubled[0] + doubled[1] + doubled[2];
      if (gl_InvocationID < 4) gl_TessLevelOuter[gl_InvocationID] = gl_InvocationID + given[0];
    })");
  const exec::Attributes outputs =
      shader.run({.items = 2,
                  .input_vertices = 3,
                  .inputs = {{per_vertex(location(0)), words({{1}, {2}, {3}, {10}, {20}, {30}})}}});

  const std::vector<Vec4> next = {{4}, {6}, {2}, {4}, {2}, {40}, {60}, {20}, {40}, {20}};
  EXPECT_EQ(floats(outputs.at(per_vertex(location(1)))), next);
  EXPECT_THAT(floats(outputs.at({location(2)})), ElementsAre(Vec4{12}, Vec4{120}));
  EXPECT_THAT(floats(outputs.at({{Builtin::kTessLevelOuter}})),
              ElementsAre(Vec4{1, 2, 3, 4}, Vec4{10, 11, 12, 13}));
}

TEST_P(GraphicsTest, EvaluationShaderWeighsItsCorners) {
  const CpuShader shader = compile(Stage::kTessEvaluation, R"(
    layout(triangles) in;
    layout(location = 0) patch in float lift;
    void main() {
      gl_Position = vec4(0, 0, lift, 1);
      for (int i = 0; i < 3; ++i) gl_Position.xy += gl_TessCoord[i] * gl_in[i].gl_Position.xy;
    })");
  exec::Job job = job_on(tabulate(kItems, [](float i) { return Vec4{i / 2}; }));
  job.input_vertices = 3;
  job.inputs[per_vertex(kPosition)] =
      words(tabulate(3 * kItems, [](float i) { return Vec4{i, 8}; }));
  job.inputs[{{Builtin::kTessCoord}}] = words(std::vector(kItems, Vec4{0.5, 0.375, 0.125}));

  EXPECT_EQ(floats(shader.run(job).at({kPosition})),
            tabulate(kItems, [](float i) { return Vec4{3 * i + 0.625F, 8, i / 2, 1}; }));
}

TEST_P(GraphicsTest, GeometryShaderEmitsItsOwnNumberOfVerticesUpToTheMost) {
  const CpuShader shader = compile(Stage::kGeometry, R"(
    layout(points) in;
    layout(line_strip, max_vertices = 4) out;
    layout(location = 0) in uint count[];
    void main() {
      for (uint i = 0; i < count[0]; ++i) {
        gl_Position = vec4(count[0], i, 0, 1);
        EmitVertex();
        if (i == 1) EndPrimitive();
      }
    })");
  const auto counts = tabulate(kItems, [](uint32_t i) { return Words{i % 7}; });
  const exec::Attributes outputs = shader.run(
      {.items = kItems, .input_vertices = 1, .inputs = {{per_vertex(location(0)), counts}}});

  const std::vector<Vec4> positions = floats(outputs.at(per_vertex(kPosition)));
  const std::vector<Words>& strips = outputs.at(per_vertex({Builtin::kStrip}));
  for (uint32_t item = 0; item < kItems; ++item) {
    SCOPED_TRACE(item);
    const uint32_t asked = counts[item][0];
    const uint32_t emitted = outputs.at({{Builtin::kEmittedVertices}})[item][0];
    ASSERT_EQ(emitted, std::min(asked, 4U));
    for (uint32_t i = 0; i < emitted; ++i) {
      EXPECT_THAT(positions[4 * item + i], ElementsAre(asked, i, 0, 1));
      EXPECT_EQ(strips[4 * item + i], (Words{0, i / 2}));
    }
  }
}

TEST_P(GraphicsTest, DerivativesAreDifferencesAcrossAQuad) {
  const CpuShader shader = compile(Stage::kFragment, R"(
    layout(location = 0) in vec2 place;
    layout(location = 0) out vec4 slopes;
    void main() {
      float height = place.x * place.y + 3 * place.x;
      slopes = vec4(dFdxFine(height), dFdyFine(height), dFdxCoarse(-2 * place.x), fwidth(place.x - place.y));
    })");
  const std::vector<Vec4> pixels = quads(5);
  EXPECT_EQ(floats(shader.run(job_on(pixels)).at({location(0)})),
            tabulate(pixels.size(),
                     [&](uint32_t i) { return Vec4{pixels[i][1] + 3, pixels[i][0], -2, 2}; }));
}

TEST_P(GraphicsTest, ADiscardedFragmentIsReportedAndWritesNothing) {
  const CpuShader shader = compile(Stage::kFragment, R"(
    layout(binding = 0) buffer Visits { uint visits[]; };
    layout(location = 0) in vec2 place;
    void main() {
      if (int(place.x) % 3 == 0) discard;
      atomicAdd(visits[int(place.x)], 1);
    })");
  const std::vector<Vec4> pixels = quads(3);
  std::vector<uint32_t> visits(6);
  exec::Job job = job_on(pixels);
  job.resources = {buffer(0, visits)};

  EXPECT_EQ(shader.run(job).at({{Builtin::kDiscarded}}), tabulate(job.items, [&](uint32_t i) {
              return Words{pixels[i][0] == 0 || pixels[i][0] == 3};
            }));
  EXPECT_THAT(visits, ElementsAre(0, 2, 2, 0, 2, 2));
}

TEST_P(GraphicsTest, ADemotedFragmentStillHelpsWithDerivatives) {
  const CpuShader shader = compile(Stage::kFragment, R"(
    #extension GL_EXT_demote_to_helper_invocation : require
    layout(location = 0) in vec2 place;
    layout(location = 0) out float slope;
    void main() {
      if (place.x == 1) demote;
      slope = dFdx(5 * place.x);
    })");
  const exec::Attributes outputs = shader.run(job_on(quads(1)));
  EXPECT_THAT(outputs.at({{Builtin::kDiscarded}}),
              ElementsAre(Words{0}, Words{1}, Words{0}, Words{1}));
  EXPECT_EQ(floats(outputs.at({location(0)})).front(), Vec4{5});
}

TEST_P(GraphicsTest, TexturesAreFilteredAtTheLevelThatDerivativesChoose) {
  const CpuShader shader = compile(Stage::kFragment, R"(
    layout(binding = 0) uniform sampler2D image;
    layout(location = 0) in vec2 place;
    layout(location = 0) out vec4 seen;
    void main() {
      seen = vec4(texture(image, (place + 0.5) / 2).r, texture(image, place).r,
                  textureLod(image, vec2(0.5, 0.25), 0).r, texelFetch(image, ivec2(place.yx), 0).r);
    })");
  std::vector<float> texels = {1, 2, 3, 4, 100};
  const exec::Image image{.format = exec::format_named("R32_SFLOAT"),
                          .width = 2,
                          .height = 2,
                          .levels = 2,
                          .data = std::as_writable_bytes(std::span(texels))};
  exec::Job job = job_on(quads(1));
  job.resources = {{.elements = {{.image = image}}}};

  EXPECT_THAT(floats(shader.run(job).at({location(0)})),
              ElementsAre(Vec4{1, 100, 1.5, 1}, Vec4{2, 100, 1.5, 3}, Vec4{3, 100, 1.5, 2},
                          Vec4{4, 100, 1.5, 4}));
}

TEST_P(GraphicsTest, AnInputWithTooFewItemsIsRefused) {
  const CpuShader shader = compile(Stage::kVertex, R"(
    layout(location = 0) in vec4 place;
    void main() { gl_Position = place; })");
  exec::Job job = job_on(quads(1));
  job.items = 5;
  EXPECT_THAT([&] { shader.run(job); },
              testing::ThrowsMessage<Refusal>(testing::HasSubstr("has 4 values")));
}

}  // namespace
}  // namespace kiln::test
