#include <absl/strings/str_cat.h>

#include <numeric>

#include "tests/compiler_core/spirv/translate/translate_testing.h"

namespace kiln::spirv {
namespace {

std::vector<float> counting(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST(Memory, TransposesOnlyTheRowMajorMemberOfAStruct) {
  const std::string module = compute_glsl(R"(
    struct Inner { mat2 m; };
    layout(binding = 0, std430) buffer Both { layout(row_major) Inner rows; Inner columns; };)",
                                          "Inner r = rows, c = columns; rows = c; columns = r;");
  EXPECT_THAT(floats_of(run(module, words_of(counting(8)))), ElementsAre(4, 6, 5, 7, 0, 2, 1, 3));
}

TEST(Memory, FollowsStd140StridesAndPushConstants) {
  const std::string module = compute_glsl(R"(
    layout(binding = 1, std140) uniform In { float a[2]; layout(row_major) mat2x3 m; };
    layout(push_constant) uniform Push { layout(offset = 4) uint at; };)",
                                          "f[0] = a[at]; f[1] = m[at][2]; f[2] = m[0][at];");
  Words uniforms = words_of(counting(20));
  const Words push = {0, 1};
  const exec::Job job{.resources = {bind(1, uniforms)}, .push = std::as_bytes(std::span(push))};
  EXPECT_THAT(floats_of(run(module, Words(3), {}, job)), ElementsAre(4, 17, 12));

  const ir::Shader shader = translated(module);
  EXPECT_EQ(shader.launch.push_bytes, 8);
  EXPECT_EQ(shader.bindings.front().size, 80);
}

TEST(Memory, CopiesLargeValuesByLoops) {
  const std::string module =
      compute_glsl(R"(
    struct Big { uint head; uint body[999]; };
    layout(binding = 0, std430) buffer Both { Big big[2]; };)",
                   "big[big[0].head + 1] = big[0]; uint own[300], other[300]; "
                   "own[big[1].body[4]] = 77; other = own; big[0].head = other[5];");
  Words before(2000);
  std::iota(before.begin(), before.end(), 0);
  Words after = before;
  std::copy_n(before.begin(), 1000, after.begin() + 1000);
  after[0] = 77;
  EXPECT_EQ(run(module, before), after);
  EXPECT_LT(translated(module).entry().size(), 200);
}

TEST(Memory, MeasuresRunTimeArrays) {
  const std::string module = compute_glsl(
      "layout(binding = 0) buffer Tail { uint head[2]; uvec2 tail[]; };", "u[0] = tail.length();");
  EXPECT_EQ(run(module, Words(9))[0], 3);
  EXPECT_EQ(run(module, Words(1))[0], 0);
}

TEST(Memory, AccessesNarrowAndWideScalars) {
  const std::string module =
      compute_glsl("layout(binding = 0) buffer Mixed { u8vec2 b; int16_t s; uint w; int64_t l; };",
                   "b = b.yx; l = int64_t(s) << 20;");
  EXPECT_THAT(run(module, {0xfffe0201, 0, 0, 0}), ElementsAre(0xfffe0102, 0, 0xffe00000, ~0U));
}

TEST(Memory, SpecialisesBeforeItSizesArrays) {
  const std::string module = compute_glsl(R"(
    layout(constant_id = 3) const int kHalf = 1;
    layout(local_size_x_id = 4) in;
    shared uint cells[kHalf * 2];
    shared bool flag;)",
                                          R"(
    cells[gl_LocalInvocationIndex] = gl_GlobalInvocationID.x + cells.length();
    flag = true;
    barrier();
    if (flag) u[gl_LocalInvocationIndex] = cells[kHalf * 2 - 1 - gl_LocalInvocationIndex];)");
  const Specialisation four = {{SpecId{3}, 2}, {SpecId{4}, 4}};
  EXPECT_THAT(run(module, Words(4), four), ElementsAre(7, 6, 5, 4));
  EXPECT_EQ(translated(module, four).launch.shared_bytes, 20);
  EXPECT_THAT(translation_verdict(module, {{SpecId{3}, 0}}), is_invalid("length below one"));
  EXPECT_THAT(translation_verdict(module, {{SpecId{3}, 1 << 20}}),
              is_refused(absl::StatusCode::kResourceExhausted, "workgroup memory"));
  EXPECT_THAT(translation_verdict(module, {{SpecId{4}, 5000}}),
              is_refused(absl::StatusCode::kResourceExhausted, "invocations"));
}

TEST(Memory, ClearsWorkgroupMemoryAndWaitsBeforeTheUsersCode) {
  const std::string module = compute_glsl(R"(
    #extension GL_EXT_null_initializer : require
    layout(local_size_x = 24) in;
    shared uint cells[50] = {};)",
                                          R"(
    atomicAdd(cells[49], 1);
    barrier();
    u[gl_WorkGroupID.x] = cells[49];)");
  EXPECT_THAT(run(module, Words(2), {}, {.groups = {2, 1, 1}}), ElementsAre(24, 24));

  const ir::Shader shader = translated(module);
  std::vector<ir::Op> effects;
  for (const ir::Value value : shader.entry().all()) {
    if (ir::has(shader.entry().op(value), ir::kEffect)) effects.push_back(shader.entry().op(value));
  }
  EXPECT_THAT(effects, ElementsAre(ir::Op::kStore, ir::Op::kBarrier, ir::Op::kCall));
}

TEST(Memory, OverlapsWorkgroupBlocks) {
  const std::string module = compute_glsl(R"(
    #extension GL_EXT_shared_memory_block : require
    shared Whole { uint whole; };
    shared Bytes { uint8_t bytes[4]; };)",
                                          "whole = u[0]; u[0] = bytes[2];");
  EXPECT_THAT(run(module, {0x44332211}), ElementsAre(0x33));
}

TEST(Memory, SeesStoresThroughAnAliasingPhysicalPointer) {
  const std::string module = compute_glsl(R"(
    #extension GL_EXT_buffer_reference2 : require
    layout(buffer_reference) buffer Node;
    layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint values[2]; };)",
                                          R"(
    Node first = Node(uint64_t(u[0]) << 32);
    first.values[u[1]] = 5;
    const uint before = first.values[1];
    first.next.values[1] = 6;
    u[0] = before; u[1] = first.values[1]; u[2] = (first + 1).values[0];)");
  Words heap = {0, 7, 0, 0, 0, 0, 9, 0};
  const exec::Job job{.heap = {uint64_t{7} << 32, std::as_writable_bytes(std::span(heap))}};
  EXPECT_THAT(run(module, {7, 1, 0}, {}, job), ElementsAre(5, 6, 9));
}

TEST(Memory, ChoosesStepsAndComparesVariablePointers) {
  const std::string module = compute_assembly({.version = "1.4",
                                               .preamble = "OpCapability VariablePointers",
                                               .interface = "%shared",
                                               .declarations = R"(
    %workgroup = OpTypePointer Workgroup %uint
    %shared = OpVariable %workgroup Workgroup
    %null = OpConstantNull %workgroup)",
                                               .body = R"(
    %is_one = OpIEqual %bool %v0 %one
    %chosen = OpSelect %word %is_one %p1 %p0
    %stepped = OpPtrAccessChain %word %chosen %two
    %distance = OpPtrDiff %uint %stepped %p0
    OpStore %stepped %distance
    %maybe = OpSelect %workgroup %is_one %shared %null
    %is_null = OpPtrEqual %bool %maybe %null
    %flag = OpSelect %uint %is_null %one %two
    OpStore %p1 %flag)"});
  EXPECT_THAT(run(module, {1, 0, 0, 0}), ElementsAre(1, 2, 0, 3));
  EXPECT_THAT(run(module, {0, 0, 0, 0}), ElementsAre(0, 1, 2, 0));
}

TEST(Memory, IndexesArraysOfBuffers) {
  const std::string module = compute_glsl("layout(binding = 1) buffer Many { uint x; } many[];",
                                          "u[0] = many[nonuniformEXT(u[0])].x;");
  Words first = {11};
  Words second = {22};
  exec::Job job{.resources = {bind(1, first)}};
  job.resources[0].elements.push_back(bind(1, second).elements[0]);
  EXPECT_THAT(run(module, {1}, {}, job), ElementsAre(22));
}

TEST(Memory, TellsWhoMayChangeIt) {
  const ir::Shader shader = translated(compute_glsl(R"(
    layout(binding = 1) readonly buffer Fixed { uint a; };
    layout(binding = 2) coherent buffer Live { uint b; };
    layout(binding = 0) readonly buffer View { uint c; };)",
                                                    "u[0] = a + b + c;"));
  std::vector<ir::Visibility> loads;
  for (const ir::Value value : shader.entry().all()) {
    const ir::Instr& instr = shader.entry()[value];
    if (instr.op == ir::Op::kLoad) loads.push_back(instr.as<ir::MemoryAccess>().visibility);
  }
  using enum ir::Visibility;
  EXPECT_THAT(loads, ElementsAre(kReadOnly, kCoherent, kPlain));
}

TEST(Memory, RefusesAHugeValueQuickly) {
  const std::string module = compute_glsl(
      "layout(binding = 1) buffer Huge { uint a[100000000], b[100000000]; };", "a = b;");
  EXPECT_THAT(translation_verdict(module),
              is_refused(absl::StatusCode::kResourceExhausted, "components"));
}

TEST(Memory, CountsTheInstructionsOfAllFunctionsTogether) {
  // A load takes three instructions for each element, so either function alone would fit.
  const std::string module = compute_assembly({.declarations = R"(
    %length = OpConstant %uint 800000
    %array = OpTypeArray %uint %length
    %private = OpTypePointer Private %array
    %table = OpVariable %private Private)",
                                               .body = R"(
    %called = OpFunctionCall %void %other
    %first = OpLoad %array %table
    OpReturn
    OpFunctionEnd
    %other = OpFunction %void None %signature
    %start = OpLabel
    %second = OpLoad %array %table)"});
  EXPECT_THAT(translation_verdict(module),
              is_refused(absl::StatusCode::kResourceExhausted, "grows past 2097152 instructions"));
}

TEST(Composites, GrowByInsertionWithoutCopies) {
  constexpr int kLength = 10000;
  Parts parts{.declarations = absl::StrCat("%length = OpConstant %uint ", kLength, R"(
    %array = OpTypeArray %uint %length
    %a0 = OpConstantNull %array)")};
  for (int i = 0; i < kLength; ++i) {
    absl::StrAppend(&parts.body, "%a", i + 1, " = OpCompositeInsert %array %v", i % 2, " %a", i,
                    " ", i, "\n");
  }
  absl::StrAppend(&parts.body, "%picked = OpCompositeExtract %uint %a", kLength,
                  " 77\nOpStore %p0 %picked");
  EXPECT_THAT(run(compute_assembly(parts), {4, 5}), ElementsAre(5, 5));
}

TEST(Atomics, CombineIntegersAndFloats) {
  const std::string module = compute_glsl(R"(
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_shader_atomic_int64 : require
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer Wide { uint64_t wide; };)",
                                          R"(
    const int id = int(gl_LocalInvocationIndex);
    atomicAdd(wide, 0x80000000UL);
    atomicMin(i[2], -id);
    if (atomicCompSwap(u[3], 7, 8) == 7) atomicAdd(u[4], 1);
    atomicAdd(f[5], 0.5);
    atomicStore(u[6], 3u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);)");
  EXPECT_THAT(run(module, {0, 0, 0, 7, 0, 0, 0}), ElementsAre(0, 2, -3U, 8, 1, bits(2), 3));
}

TEST(Atomics, CountInOpenGlCounterBuffers) {
  const std::string module = test::compile_glsl(Stage::kCompute, R"(#version 460
    layout(binding = 0, offset = 4) uniform atomic_uint counters[2];
    void main() { atomicCounterAdd(counters[1], atomicCounterDecrement(counters[0])); })",
                                                {.target_env = "opengl"});
  EXPECT_THAT(run(module, {0, 5, 10}), ElementsAre(0, 4, 14));
}

}  // namespace
}  // namespace kiln::spirv
