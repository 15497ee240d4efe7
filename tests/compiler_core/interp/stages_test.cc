#include <bit>

#include "tests/compiler_core/interp/interpreter_testing.h"

namespace kiln::interp {
namespace {

using exec::Builtin;
using testing::ElementsAre;

constexpr exec::AttributeKey kLocation0{};
constexpr exec::AttributeKey kEachVertex0{.per_vertex = true};

std::vector<std::array<uint32_t, 4>> first_words(const std::vector<float>& values) {
  std::vector<std::array<uint32_t, 4>> slots;
  slots.reserve(values.size());
  for (const float value : values) slots.push_back({std::bit_cast<uint32_t>(value)});
  return slots;
}

template <typename T = float>
std::vector<T> column(const exec::Attributes& outputs, exec::AttributeKey key, size_t word = 0) {
  std::vector<T> values;
  for (const auto& words : outputs.at(key)) values.push_back(std::bit_cast<T>(words[word]));
  return values;
}

TEST(Stages, VertexVariablesShareALocation) {
  const ir::Shader shader = shader_of(Stage::kVertex, R"(
    layout(location = 0) in float x;
    layout(location = 0, component = 1) out float doubled;
    layout(location = 0, component = 2) out vec2 pair;
    void main() { doubled = 2 * x; pair.y = gl_VertexIndex; })");
  const exec::Attributes outputs = interpret(
      shader,
      {.items = 2,
       .inputs = {{kLocation0, first_words({1, 3})}, {{{Builtin::kVertexIndex}}, {{5}, {6}}}}});
  EXPECT_THAT(column(outputs, kLocation0, 1), ElementsAre(2, 6));
  EXPECT_THAT(column(outputs, kLocation0, 2), ElementsAre(0, 0));
  EXPECT_THAT(column(outputs, kLocation0, 3), ElementsAre(5, 6));
}

TEST(Stages, APatchSharesItsOutputs) {
  const ir::Shader shader = shader_of(Stage::kTessControl, R"(
    layout(vertices = 2) out;
    layout(location = 0) in float x[];
    layout(location = 0) out float y[];
    void main() {
      y[gl_InvocationID] = x[gl_InvocationID + 1];
      barrier();
      gl_TessLevelOuter[gl_InvocationID] = y[1 - gl_InvocationID];
    })");
  const exec::Attributes outputs =
      interpret(shader, {.items = 2,
                         .input_vertices = 3,
                         .inputs = {{kEachVertex0, first_words({1, 2, 3, 4, 5, 6})}}});
  EXPECT_THAT(column(outputs, kEachVertex0), ElementsAre(2, 3, 5, 6));
  EXPECT_THAT(column(outputs, {{Builtin::kTessLevelOuter}}), ElementsAre(3, 6));
}

TEST(Stages, GeometryDropsVerticesPastItsLimit) {
  const ir::Shader shader = shader_of(Stage::kGeometry, R"(
    layout(points) in;
    layout(line_strip, max_vertices = 3) out;
    layout(location = 0) in float count[];
    layout(location = 0) out float y;
    void main() {
      for (int n = 1; n <= count[0]; ++n) { y = n; EmitVertex(); if (n == 2) EndPrimitive(); }
    })");
  const exec::Attributes outputs = interpret(
      shader, {.items = 2, .input_vertices = 1, .inputs = {{kEachVertex0, first_words({9, 1})}}});
  EXPECT_THAT(column<int>(outputs, {{Builtin::kEmittedVertices}}), ElementsAre(3, 1));
  EXPECT_THAT(column(outputs, kEachVertex0), ElementsAre(1, 2, 3, 1, 0, 0));
  EXPECT_THAT(column<int>(outputs, {{Builtin::kStrip}, true}, 1), ElementsAre(0, 0, 1, 0, 0, 0));
}

TEST(Stages, ADemotedFragmentHelpsButDoesNotWrite) {
  const ir::Shader shader = shader_of(Stage::kFragment, R"(
    layout(location = 0) in float x;
    layout(location = 0) out float slope;
    void main() { if (x == 1) demote; slope = dFdxFine(x); atomicAdd(data[0], 1); })");
  std::vector<uint32_t> data(1);
  const exec::Attributes outputs =
      interpret(shader, {.resources = {buffer_of(data)},
                         .items = 4,
                         .inputs = {{kLocation0, first_words({1, 2, 4, 8})}}});
  EXPECT_THAT(column<int>(outputs, {{Builtin::kDiscarded}}), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(column(outputs, kLocation0), ElementsAre(testing::_, 1, 4, 4));
  EXPECT_EQ(data[0], 3);
}

TEST(Stages, InterpolatesAlongThePlaneOfAQuad) {
  const ir::Shader shader = shader_of(Stage::kFragment, R"(
    layout(location = 0) in float x;
    layout(location = 0) out vec2 y;
    void main() { y = vec2(interpolateAtOffset(x, vec2(0.25, -0.5)), interpolateAtSample(x, 1)); })");
  const exec::Attributes outputs = interpret(
      shader, {.items = 4, .inputs = {{kLocation0, first_words({0, 8, 16, 24})}}}, {.samples = 4});
  EXPECT_THAT(column(outputs, kLocation0, 0), ElementsAre(-6, 2, 10, 18));
  EXPECT_THAT(column(outputs, kLocation0, 1), ElementsAre(1, 9, 17, 25));
}

}  // namespace
}  // namespace kiln::interp
