// Checks the parts of GPU code generation that ordinary shaders seldom reach.

#include <absl/strings/str_format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <ranges>
#include <regex>
#include <set>

#include "tests/conformance/check_module.h"
#include "tests/conformance/executors/executors.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"

namespace kiln::conformance {
namespace {

// Every way is a target, and the registers and lanes that its code may have.
struct Way {
  std::string target;
  uint32_t max_registers = 0;
  uint32_t simd_width = 0;
  bool is_robust = true;
  bool alpha_to_coverage = false;
  uint32_t samples = 0;
};
const std::vector<Way> kMali = {{"mali-g610"}, {"mali-g610", 16}};
const std::vector<Way> kBifrost = {{"mali-g52"}, {"mali-g52", 16}};
const std::vector<Way> kIntel = {{"intel-skl"}, {"intel-skl", 0, 32}, {"intel-skl", 48, 8},
                                 {"intel-tgl"}, {"intel-tgl", 0, 32}, {"intel-tgl", 48, 16}};
const std::vector<Way> kHaswell = {
    {.target = "intel-hsw", .is_robust = false},
    {"intel-hsw", 32, 8},
    {.target = "intel-hsw", .max_registers = 48, .simd_width = 16, .samples = 4}};
// Only then are uniform buffers pushed, and their loads grouped.
const std::vector<Way> kTrustingIntel = {
    {.target = "intel-skl", .simd_width = 16, .is_robust = false},
    {.target = "intel-tgl", .simd_width = 8, .is_robust = false}};

void expect_agreement(Stage stage, const std::string& source,
                      const std::vector<std::vector<Way>>& families = {kMali, kIntel}) {
  const std::string module = test::compile_glsl(stage, source);
  for (const Way& way : families | std::views::join) {
    v1::CompileSettings settings;
    settings.mutable_options()->set_max_registers(way.max_registers);
    settings.mutable_options()->set_simd_width(way.simd_width);
    settings.mutable_state()->set_robust_access(way.is_robust);
    settings.mutable_state()->set_alpha_to_coverage(way.alpha_to_coverage);
    settings.mutable_state()->set_samples(way.samples);
    const Verdict verdict = check_module(module, **make_executor(way.target, settings)).at(0);
    EXPECT_EQ(verdict.result, Result::kAgree)
        << way.target << ", " << way.max_registers << " registers, " << way.simd_width
        << " lanes: " << verdict.detail;
  }
}

std::string sample(const std::string& name) { return test::read_file("shaders/gpu/" + name); }

// A lane that skipped the access must not come round to it with a later descriptor.
TEST(Gpus, LanesThatChooseDescriptorsByRoundKeepInStep) {
  expect_agreement(Stage::kCompute, R"(#version 460
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { uint sums[8]; };
    layout(binding = 1) uniform U { uint term; } terms[4];
    void main() {
      const uint lane = gl_LocalInvocationIndex;
      for (uint round = 0; ++round < 64;) {
        if ((lane + round) % 4 == 0) atomicAdd(sums[lane], terms[round % 4].term);
      }
    })",
                   {kMali, kBifrost});
}

// An access whose descriptor differs among lanes is such a loop too.
TEST(Gpus, LanesThatLeaveALoopInTurnStayApart) {
  expect_agreement(Stage::kCompute, R"(#version 460
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { uint together[8]; };
    void main() {
      const uint turn = gl_LocalInvocationIndex & 3;
      uint lanes;
      for (;;) {
        if (turn == subgroupBroadcastFirst(turn)) {
          lanes = subgroupBallot(true).x;
          break;
        }
      }
      together[gl_LocalInvocationIndex] = lanes;
    })",
                   {kMali, kBifrost, kIntel, kHaswell});
}

TEST(Gpus, AnIfMayGivePairsOf16BitNumbers) {
  expect_agreement(Stage::kCompute, R"(#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { vec4 reals[8]; ivec4 wholes[8]; };
    void main() {
      const uint lane = gl_LocalInvocationIndex;
      f16vec3 halves = f16vec3(reals[lane]);
      i16vec4 shorts = i16vec4(wholes[lane]);
      if (lane % 3 == 0) {
        halves += halves;
        shorts += shorts.wzyx;
      }
      reals[lane].xyz = halves;
      wholes[lane] = shorts;
    })",
                   {kMali, kBifrost, kIntel});
}

TEST(Gpus, PairsOf16BitNumbersMayBeScaledByAPowerOfTwo) {
  expect_agreement(Stage::kCompute, R"(#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { ivec4 wholes[8]; };
    void main() {
      const uint lane = gl_LocalInvocationIndex;
      wholes[lane] = i16vec4(wholes[lane]) * i16vec4(4, 4, 3, 5);
    })",
                   {kMali, kBifrost, kIntel});
}

TEST(Gpus, VertexOutputs) { expect_agreement(Stage::kVertex, sample("every_output.vert")); }
TEST(Gpus, FragmentOutputs) { expect_agreement(Stage::kFragment, sample("every_output.frag")); }
TEST(Gpus, TwoSources) { expect_agreement(Stage::kFragment, sample("two_sources.frag")); }
TEST(Gpus, Textures) { expect_agreement(Stage::kFragment, sample("textures.frag")); }
TEST(Gpus, FarMemory) { expect_agreement(Stage::kCompute, sample("far_memory.comp")); }

TEST(Intel, EveryStage) {
  std::set<Stage> seen;
  for (const std::filesystem::path& source : std::filesystem::directory_iterator("shaders/intel")) {
    SCOPED_TRACE(source);
    const Stage stage = test::stage_of_glsl(source);
    expect_agreement(stage, test::read_file(source), {kIntel, kTrustingIntel});
    seen.insert(stage);
  }
  EXPECT_EQ(seen.size(), 6);
}

TEST(Bifrost, ItsOwnFormsAndThoseThatItShares) {
  for (const char* name :
       {"bifrost/far_outputs.vert", "bifrost/far_resources.frag", "bifrost/many_buffers.comp",
        "gpu/textures.frag", "gpu/two_sources.frag", "intel/bindless.comp", "intel/helpers.frag",
        "intel/least_level.frag", "intel/pointers.comp", "intel/pushed_by_index.comp",
        "intel/sampler_messages.frag", "intel/samples.frag", "intel/stencil.frag",
        "intel/storage_images.frag"}) {
    SCOPED_TRACE(name);
    expect_agreement(test::stage_of_glsl(name), test::read_file(std::string("shaders/") + name),
                     {kBifrost});
  }
}

TEST(Haswell, ItsOwnFormsAndTheScalarPath) {
  for (const char* name :
       {"haswell/channels.vert", "haswell/messages.vert", "haswell/formats.comp",
        "gpu/every_output.vert", "gpu/two_sources.frag", "gpu/textures.frag", "intel/every_id.vert",
        "intel/every_input.frag", "intel/helpers.frag", "intel/masked_targets.frag",
        "intel/packed_texels.frag", "intel/passed_through.vert", "intel/pushed_by_index.comp",
        "intel/sampler_messages.frag", "intel/samples.frag"}) {
    SCOPED_TRACE(name);
    // Less the statements that it has no hardware for.
    static const std::regex kBeyondHaswell(
        R"((gl_FragStencilRefARB|colours\[2\] = textureClamp)[^;]*)");
    const std::string source = test::read_file(std::string("shaders/") + name);
    std::vector<Way> ways = kHaswell;
    // Its inputs leave no room for SIMD32.
    if (!std::string_view(name).ends_with("every_input.frag")) ways.push_back({"intel-hsw", 0, 32});
    expect_agreement(test::stage_of_glsl(name), std::regex_replace(source, kBeyondHaswell, ""),
                     {ways});
  }
}

TEST(Haswell, StoresPairsOfHalves) {
  expect_agreement(Stage::kCompute, R"(#version 460
    #extension GL_EXT_shader_16bit_storage : require
    layout(local_size_x = 16) in;
    layout(binding = 0) buffer B { vec2 wide[16]; f16vec2 narrow[16]; };
    void main() { narrow[gl_LocalInvocationIndex] = f16vec2(wide[gl_LocalInvocationIndex]); })",
                   {kHaswell});
}

TEST(Haswell, NamesWhatItLacks) {
  const auto compute = [](const std::string& declarations, const std::string& result) {
    return "layout(binding = 0) buffer B { uint x; float f; };" + declarations + "void main() { " +
           result + "; }";
  };
  const std::vector<std::tuple<Stage, std::string, std::string>> cases = {
      {Stage::kCompute, compute("", "f = float(double(f) / 3)"), "Float64"},
      {Stage::kCompute, compute("", "x = uint(uint64_t(x) * x >> 40)"), "Int64"},
      {Stage::kCompute, compute("", "f = float16_t(f) * float16_t(x)"), "Float16"},
      {Stage::kCompute,
       compute("layout(binding = 1) uniform sampler2D s[300];",
               "f = textureLod(s[x], vec2(0), 0).x"),
       "128 samplers"},
      {Stage::kCompute,
       compute("layout(binding = 1, rgba32f) uniform image2D i;",
               "imageStore(i, ivec2(0), imageLoad(i, ivec2(1)))"),
       "128-bit"},
      {Stage::kCompute, compute("spirv_execution_mode(capabilities = [4464], 4459, 32);", "f *= f"),
       "DenormPreserve"},
      {Stage::kVertex, compute("", "x = subgroupAdd(x)"), "subgroup operations in a vertex"},
      {Stage::kGeometry,
       "layout(points) in; layout(points, max_vertices = 1) out; void main() { EmitVertex(); }",
       "only vertex, fragment and compute"}};
  for (const auto& [stage, source, cause] : cases) {
    const std::string module = test::compile_glsl(stage, R"(#version 460
      #extension GL_EXT_shader_explicit_arithmetic_types : require
      #extension GL_EXT_nonuniform_qualifier : require
      #extension GL_EXT_spirv_intrinsics : require
      #extension GL_KHR_shader_subgroup_arithmetic : require
      )" + source);
    const Verdict verdict = check_module(module, **make_executor("intel-hsw")).at(0);
    EXPECT_EQ(verdict.result, Result::kNotComparable) << source;
    EXPECT_NE(verdict.detail.find(cause), std::string::npos) << verdict.detail;
  }
}

// With gaps, shared slots and wide numbers. They leave no room for SIMD32.
TEST(Intel, MoreAttributesThanSetupCanReorder) {
  expect_agreement(Stage::kFragment, R"(#version 460
    layout(location = 1) in vec4 early[9];
    layout(location = 11) flat in dvec4 wide;
    layout(location = 14, component = 1) sample in float second;
    layout(location = 14, component = 2) sample in vec2 rest;
    layout(location = 15) noperspective in vec4 late[2];
    in float gl_ClipDistance[3];
    in float gl_CullDistance[5];
    layout(location = 0, component = 1) out vec3 colour;
    void main() {
      const uint x = uint(gl_FragCoord.x);
      colour = early[x].wzx + early[8].xyz + vec3(wide.wxy) + vec3(second, rest) + late[x % 2].zyx;
      colour += vec3(gl_ClipDistance[2], gl_CullDistance[x % 5], gl_PrimitiveID + gl_SampleID);
      colour.xy += gl_PointCoord + gl_SamplePosition;
    })",
                   {kTrustingIntel});
}

TEST(Intel, LevelsForADomainThatIsKnown) {
  const std::string module =
      test::compile_glsl(Stage::kTessControl, test::read_file("shaders/intel/large_patch.tesc"));
  for (const auto domain : {v1::PipelineState::DOMAIN_TRIANGLES, v1::PipelineState::DOMAIN_QUADS,
                            v1::PipelineState::DOMAIN_ISOLINES}) {
    v1::CompileSettings settings;
    settings.mutable_state()->set_patch_domain(domain);
    const Verdict verdict = check_module(module, **make_executor("intel-tgl", settings)).at(0);
    EXPECT_EQ(verdict.result, Result::kAgree) << domain << ": " << verdict.detail;
  }
}

TEST(Intel, TargetsKeepTheirColoursUnderAlphaToCoverage) {
  std::vector<Way> ways = kIntel;
  for (Way& way : ways) way.alpha_to_coverage = true;
  for (const char* more : {"", "gl_FragDepth = given.y;", "gl_FragStencilRefARB = 7;"}) {
    expect_agreement(Stage::kFragment,
                     absl::StrFormat(R"(#version 460
      #extension GL_ARB_shader_stencil_export : require
      layout(location = 0) in vec4 given;
      layout(location = 0) out vec4 colours[3];
      void main() {
        if (given.x > 0.7) discard;
        colours = vec4[](given, given.wzyx, given);
        %s
      })",
                                     more),
                     {ways});
  }
}

TEST(Gpus, ADiscardGuardsTheAccessAfterIt) {
  expect_agreement(Stage::kFragment, R"(#version 460
    layout(location = 0) flat in int i;
    layout(location = 0) out vec4 colour;
    layout(push_constant) uniform Push { vec4 colours[8]; };
    void main() {
      const int far = (i & 1) == 0 ? i & 7 : 1 << 20;
      if (far >= 8) discard;
      colour = colours[far];
    })");
}

TEST(Gpus, TwoSourcesOfMediumPrecision) {
  expect_agreement(Stage::kFragment, R"(#version 460
    layout(location = 0) in vec4 given;
    layout(location = 0, index = 0) out mediump vec4 first;
    layout(location = 0, index = 1) out mediump vec4 second;
    void main() {
      first = vec4(1, 0, 0, 1);
      second = given;
    })");
}

TEST(Gpus, FarTexelsDoNotWrapAround) {
  expect_agreement(Stage::kCompute, R"(#version 460
    layout(local_size_x = 4) in;
    layout(binding = 0, r32ui) uniform uimage2D image;
    void main() {
      imageStore(image, ivec2(gl_LocalInvocationIndex, 1), uvec4(1));
      imageStore(image, ivec2(65536 + gl_LocalInvocationIndex, 0), uvec4(2));
    })");
}

TEST(Gpus, MoreUniformsAndLiteralsThanFit) {
  std::string source = R"(#version 460
    layout(local_size_x = 4) in;
    layout(binding = 0) uniform Table { uvec4 table[40]; };
    layout(binding = 1) buffer Data { uvec4 data[]; };
    layout(push_constant) uniform Push { uint pushed[32]; };
    void main() {
      uvec4 x = data[gl_GlobalInvocationID.x];
  )";
  for (int i = 0; i < 120; ++i) {
    absl::StrAppendFormat(
        &source, "x = uvec4(x.yzw, (x.y < pushed[%d] ? table[%d][%d] : %du) ^ x.x * %du);\n",
        i % 32, i % 40, i % 3, (i * 7919) + 1000, (i * 209458) + 3);
  }
  expect_agreement(Stage::kCompute,
                   source + "data[gl_GlobalInvocationID.x] = x + pushed[x.x & 31]; }");
}

}  // namespace
}  // namespace kiln::conformance
