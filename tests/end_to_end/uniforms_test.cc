// An OpenGL module's loose uniforms become uniform buffer 0, in each layout and on each path.

#include <gmock/gmock.h>

#include <map>

#include "tests/end_to_end/cpu_shader.h"

namespace kiln::test {
namespace {

using exec::ResourceKind;
using testing::UnorderedElementsAre;

const GlslOptions kOpenGl{.target_env = "opengl"};

constexpr const char* kTint = R"(
  layout(location = 0) uniform float gain;
  layout(location = 1) uniform vec4 tint;
  layout(location = 2) uniform vec2 shift;
  layout(binding = 0, std140) uniform Block { vec4 bias; };
  layout(location = 0) in vec4 colour;
  layout(location = 0) out vec4 result;
  void main() { result = colour * tint * gain + bias + shift.xyxy; })";

// What a driver does: puts each location's value where the interface says.
std::vector<float> lay_out(const exec::Interface& interface,
                           const std::map<uint16_t, Vec4>& values) {
  std::vector<float> block;
  for (const exec::IoRow& row : interface.uniforms) {
    block.resize(std::max<size_t>(block.size(), row.offset + row.words));
    std::copy_n(values.at(row.slot.index).begin(), row.words, block.begin() + row.offset);
  }
  return block;
}

struct Variant {
  std::string name;
  CpuOptions options;
  uint32_t simd_width;
  // Uniform buffer 0 for gain = 2, tint = (1, 10, 100, 1000) and shift = (3, 4).
  std::vector<float> block;
};

class LooseUniformsTest : public testing::TestWithParam<Variant> {};

std::vector<Variant> variants() {
  const std::vector<float> slots = {2, 0, 0, 0, 1, 10, 100, 1000, 3, 4};
  const std::vector<float> packed = {2, 1, 10, 100, 1000, 3, 4};
  return {{"SlotsAos", {.glsl = kOpenGl}, 4, slots},
          {"PackedAos", {.packed_uniforms = true, .glsl = kOpenGl}, 4, packed},
          {"SlotsSoa", {.lanes = 8, .avoid_aos = true, .glsl = kOpenGl}, 8, slots},
          {"PackedSoa",
           {.lanes = 8, .packed_uniforms = true, .avoid_aos = true, .glsl = kOpenGl},
           8,
           packed}};
}
INSTANTIATE_TEST_SUITE_P(, LooseUniformsTest, testing::ValuesIn(variants()),
                         [](const auto& variant) { return variant.param.name; });

TEST_P(LooseUniformsTest, HaveTheirInitialisersInTheInterface) {
  const CpuShader shader(Stage::kFragment, R"(
    struct Turn { mat2 by; float then; };
    layout(location = 0) uniform float gains[2] = float[](2.0, 3.0);
    layout(location = 2) uniform Turn turn = Turn(mat2(5.0, 7.0, 11.0, 13.0), 17.0);
    layout(location = 4) uniform float unset;
    layout(location = 0) out vec4 result;
    void main() { result = vec4(gains[1], turn.by[1].x, turn.then, gains[0] + unset); })",
                         GetParam().options);
  std::vector<float> block(32);
  for (const exec::InitialWord word : shader.interface().initial_uniforms) {
    block.at(word.offset) = std::bit_cast<float>(word.bits);
  }
  const exec::Attributes outputs = shader.run({.resources = {buffer(0, block)}, .items = 4});
  EXPECT_EQ(std::bit_cast<Vec4>(outputs.at({}).front()), (Vec4{3, 11, 17, 2}));
}

TEST_P(LooseUniformsTest, MayBeBooleans) {
  const CpuShader shader(Stage::kFragment, R"(
    struct Light { bvec2 on; float level; };
    layout(location = 0) uniform bool inverts;
    layout(location = 1) uniform Light light;
    layout(binding = 0) uniform sampler2D unbound;
    layout(location = 0) out vec4 result;
    void main() {
      result = vec4(vec2(light.on) * light.level, inverts, 0) + texture(unbound, vec2(0));
    })",
                         GetParam().options);
  // Any word but zero is true.
  std::vector<float> block = lay_out(shader.interface(), {{0, {1}}, {1, {0, 2}}, {2, {7}}});
  const exec::Attributes outputs = shader.run({.resources = {buffer(0, block)}, .items = 4});
  EXPECT_EQ(std::bit_cast<Vec4>(outputs.at({}).front()), (Vec4{0, 7, 1, 0}));
}

TEST_P(LooseUniformsTest, AreReadFromBufferZeroAndTheBlockFromBufferOne) {
  const CpuShader shader(Stage::kFragment, kTint, GetParam().options);
  EXPECT_EQ(shader.artifact().stats.simd_width(), GetParam().simd_width);
  std::vector<float> block =
      lay_out(shader.interface(), {{0, {2}}, {1, {1, 10, 100, 1000}}, {2, {3, 4}}});
  EXPECT_EQ(block, GetParam().block);

  Vec4 bias = {0.5, 0.25, 0.125, 0};
  const exec::Attributes outputs =
      shader.run({.resources = {buffer(0, block), buffer(1, bias)},
                  .items = 12,
                  .inputs = {{{location(0)},
                              words(tabulate(12, [](float i) { return Vec4{i, 1, 2, -i}; }))}}});
  EXPECT_EQ(floats(outputs.at({location(0)})),
            tabulate(12, [](float i) { return Vec4{2 * i + 3.5F, 24.25, 403.125, 4 - 2000 * i}; }));
}

TEST_P(LooseUniformsTest, AnArrayMayBeIndexedByEachInvocation) {
  const CpuShader shader(Stage::kVertex, R"(
    layout(location = 0) uniform float scale;
    layout(location = 1) uniform vec3 steps[3];
    layout(location = 0) in int which;
    void main() { gl_Position = vec4(steps[which], scale); })",
                         GetParam().options);
  std::vector<float> block =
      lay_out(shader.interface(), {{0, {9}}, {1, {1, 2, 3}}, {2, {4, 5, 6}}, {3, {7, 8, 9}}});
  const exec::Attributes outputs = shader.run(
      {.resources = {buffer(0, block)}, .items = 3, .inputs = {{{location(0)}, {{2}, {0}, {1}}}}});
  EXPECT_THAT(floats(outputs.at({{exec::Builtin::kPosition}})),
              testing::ElementsAre(Vec4{7, 8, 9, 9}, Vec4{1, 2, 3, 9}, Vec4{4, 5, 6, 9}));
}

std::vector<std::pair<ResourceKind, uint32_t>> bindings_with(const std::string& declaration) {
  const CpuShader shader(Stage::kCompute, declaration + R"(
    layout(local_size_x = 1) in;
    layout(binding = 0, std140) uniform First { float first; };
    layout(binding = 3, std140) uniform Second { float second; };
    layout(binding = 0, std430) buffer Result { float result; };
    void main() { result = first + second + third; })",
                         {.glsl = kOpenGl});
  std::vector<std::pair<ResourceKind, uint32_t>> places;
  for (const exec::Binding& binding : shader.interface().bindings) {
    places.emplace_back(binding.kind, binding.binding);
  }
  return places;
}

TEST(BindingsTest, OnlyUniformBuffersMoveUpAndOnlyForLooseUniforms) {
  const auto uniform = [](uint32_t binding) {
    return std::pair(ResourceKind::kUniformBuffer, binding);
  };
  const std::pair storage(ResourceKind::kStorageBuffer, 0U);
  EXPECT_THAT(bindings_with("layout(location = 0) uniform float third;"),
              UnorderedElementsAre(uniform(0), uniform(1), uniform(4), storage));
  EXPECT_THAT(bindings_with("const float third = 3;"),
              UnorderedElementsAre(uniform(0), uniform(3), storage));
}

}  // namespace
}  // namespace kiln::test
