#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "compiler_core/interp/interpreter.h"
#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

using exec::Builtin;
using ir::Mode;
using testing::Each;
using testing::Field;
using testing::UnorderedElementsAre;

// As "builtin@location.component", with "[]" if per-vertex.
std::vector<std::string> places(const ir::Shader& shader, Mode mode) {
  std::vector<std::string> all;
  for (const ir::Variable& variable : shader.variables) {
    if (variable.mode != mode) continue;
    const Builtin builtin = variable.slot.builtin;
    all.push_back(absl::StrCat(builtin == Builtin::kNone ? "" : std::string(name_of(builtin)), "@",
                               variable.slot.index, ".", variable.first_word,
                               variable.per_vertex ? "[]" : ""));
  }
  return all;
}

// The first word of a slot, for each item.
Words column(const exec::Attributes& attributes, exec::AttributeKey key) {
  Words words;
  for (const auto& slot : attributes.at(key)) words.push_back(slot[0]);
  return words;
}

TEST(Interface, SplitsBlocksAndKeepsOnlyDeclaredOutputsAndUsedInputs) {
  const ir::Shader shader = translated(glsl(Stage::kVertex, R"(
    layout(location = 0) in vec4 unused;
    layout(location = 1, component = 2) in vec2 used;
    layout(location = 2) out Block { mat2 m; dvec3 wide; float last; layout(location = 9) float far; };
    void main() { gl_Position = used.xyxy; })"));
  EXPECT_THAT(places(shader, Mode::kInput), ElementsAre("@1.2"));
  EXPECT_THAT(places(shader, Mode::kOutput),
              UnorderedElementsAre("position@0.0", "@2.0", "@4.0", "@6.0", "@9.0"));
}

TEST(Interface, CapturesTheMembersOfAStructInTurn) {
  const ir::Shader shader = translated(glsl(Stage::kVertex, R"(
    struct Pair { vec3 first; double second; };
    layout(location = 0, xfb_buffer = 1, xfb_stride = 40, xfb_offset = 8) out Pair pair;
    void main() {})"));
  using ir::Variable;
  EXPECT_THAT(shader.variables, ElementsAre(Field(&Variable::feedback_offset, 8),
                                            Field(&Variable::feedback_offset, 24)));
  EXPECT_THAT(shader.variables, Each(Field(&Variable::feedback_stride, 40)));
}

TEST(Interface, RefusesAnArrayOfBlocksWithMixedInterpolation) {
  EXPECT_THAT(translation_verdict(glsl(Stage::kFragment, R"(
    layout(location = 0) in Mixed { float a; flat float b; } blocks[2];
    void main() { gl_FragDepth = blocks[1].b; })")),
              is_unsupported("interpolate differently"));
}

TEST(Interface, TellsPatchesFromVertices) {
  const ir::Shader shader = translated(glsl(Stage::kTessControl, R"(
    layout(vertices = 3) out;
    layout(location = 0) in Corner { float a; float b; } corners[];
    layout(location = 0) out float each[];
    layout(location = 1) patch out Whole { float whole[2]; };
    void main() {
      each[gl_InvocationID] = corners[gl_PrimitiveID].b + gl_in[1].gl_ClipDistance[0];
      gl_TessLevelInner[0] = 1;
    })"));
  EXPECT_THAT(places(shader, Mode::kInput), UnorderedElementsAre("@1.0[]", "clip_distance@0.0[]"));
  EXPECT_THAT(places(shader, Mode::kOutput),
              UnorderedElementsAre("@0.0[]", "@1.0", "tess_level_inner@0.0"));
  EXPECT_THAT(shader.launch.workgroup_size, ElementsAre(3, 1, 1));
  EXPECT_EQ(shader.launch.input_vertices, 32);
}

TEST(Interface, EmitsVerticesFromAGeometryShader) {
  const ir::Shader shader = translated(glsl(Stage::kGeometry, R"(
    layout(lines) in;
    layout(points, max_vertices = 2) out;
    layout(location = 0) in uint given[];
    layout(location = 0) out uint passed;
    void main() { for (int n = 1; n >= 0; --n) { passed = given[n]; EmitVertex(); } })"));
  const exec::AttributeKey key{.per_vertex = true};
  const exec::Job job{.items = 1, .input_vertices = 2, .inputs = {{key, {{4}, {5}}}}};
  EXPECT_THAT(column(interp::interpret(shader, job), key), ElementsAre(5, 4));
}

TEST(Interface, KeepsDemotedFragmentsForDerivatives) {
  const ir::Shader shader = translated(glsl(Stage::kFragment, R"(
    #extension GL_EXT_demote_to_helper_invocation : require
    layout(location = 0) in float x;
    layout(location = 0, index = 1) out float second;
    void main() { if (x == 1) demote; second = dFdx(x) + 100 * dFdyCoarse(x); if (x == 9) discard; })"));
  const exec::Job job{.items = 4, .inputs = {{{}, {{bits(1)}, {bits(2)}, {bits(4)}, {bits(9)}}}}};
  const exec::Attributes outputs = interp::interpret(shader, job);
  EXPECT_THAT(column(outputs, {{Builtin::kDiscarded}}), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(floats_of(column(outputs, {{Builtin::kSecondColor}})),
              ElementsAre(testing::_, 301, 305, testing::_));
}

TEST(Interface, ReadsInputAttachmentsAtTheFragment) {
  const ir::Shader shader = translated(glsl(Stage::kFragment, R"(
    layout(binding = 0, input_attachment_index = 0) uniform usubpassInput before;
    layout(location = 0) out uint after;
    void main() { after = subpassLoad(before).x; })"));
  Words texels = {10, 11, 12, 13};
  const exec::Image image{.format = kR32Uint,
                          .width = 2,
                          .height = 2,
                          .data = std::as_writable_bytes(std::span(texels))};
  const exec::Job job{.resources = {{.elements = {{.image = image}}}},
                      .items = 4,
                      .inputs = {{{{Builtin::kFragCoord}},
                                  {{bits(0.5), bits(1.5)}, {bits(1.5), bits(0.5)}, {}, {}}}}};
  EXPECT_THAT(column(interp::interpret(shader, job), {}), ElementsAre(12, 11, 10, 10));
}

TEST(Interface, GivesEachLooseMatrixOneLocation) {
  const ir::Shader shader = translated(test::compile_glsl(Stage::kVertex, R"(#version 460
    struct Bone { mat4 pose; float weight; };
    layout(location = 1) uniform mat4 views[2];
    layout(location = 4) uniform Bone bones[2];
    void main() { gl_Position = views[1] * bones[gl_VertexID].pose[0]; })",
                                                          {.target_env = "opengl"}));
  EXPECT_THAT(places(shader, Mode::kUniform), ElementsAre("@1.0", "@4.0", "@5.0", "@6.0", "@7.0"));
}

TEST(Interface, TranslatesTheEntryPointThatIsAskedFor) {
  const Module module = accepted(absl::StrReplaceAll(
      compute_assembly({.annotations = "OpExecutionMode %other LocalSize 7 1 1"}) + R"(
        %other = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd)",
      {{"OpEntryPoint", "OpEntryPoint GLCompute %other \"other\"\nOpEntryPoint"}}));
  const ir::Shader other = translate(module, {"other", Stage::kCompute}, {});
  EXPECT_EQ(other.launch.workgroup_size[0], 7);
  EXPECT_TRUE(other.bindings.empty());
  EXPECT_EQ(translate(module, {"main", Stage::kCompute}, {}).bindings.size(), 1);
}

TEST(Interface, NamesACapabilityThatItLacks) {
  EXPECT_THAT(translation_verdict(compute_assembly({.preamble = "OpCapability RayQueryKHR"})),
              is_unsupported("RayQueryKHR"));
}

}  // namespace
}  // namespace kiln::spirv
