// What the compiler makes of small shaders, and that the simulator notices each mark that is taken
// out of it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "compiler_core/compiler.h"
#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/targets/mali/abi.h"
#include "compiler_core/targets/mali/bifrost/program.h"
#include "compiler_core/targets/presets.h"
#include "tests/conformance/check_module.h"
#include "tests/support/checked.h"
#include "tests/support/glsl.h"

namespace kiln::mali::bifrost {
namespace {

using test::checked;
using testing::HasSubstr;

std::string module_of(Stage stage, const std::string& source) {
  return test::compile_glsl(stage, R"(#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_ARB_shader_viewport_layer_array : enable
    )" + source);
}

absl::StatusOr<Artifact> compile(Stage stage, const std::string& source) {
  const spirv::Module module = checked(spirv::normalise(module_of(stage, source)));
  v1::CompileSettings settings;
  *settings.mutable_target() = checked(find_preset("mali-g52"));
  Compiler compiler;
  return compiler.compile(checked(compiler.preprocess(module, module.entry_points[0], {})),
                          checked(resolve_settings(settings)));
}

Executable executable_of(Stage stage, const std::string& source) {
  return read_executable(checked(compile(stage, source)).binary);
}

constexpr const char* kBranchingFragment = R"(
  layout(location = 0) in vec4 place;
  layout(location = 1) in vec4 tint;
  layout(binding = 0) uniform sampler2D picture;
  layout(location = 0) out vec4 first;
  layout(location = 1) out vec4 second;
  void main() {
    vec4 sum = texture(picture, place.xy + tint.xy);
    for (int i = 0; i < int(gl_FragCoord.x) % 3 + 1; ++i) sum += textureLod(picture, sum.xy, 0);
    first = sum;
    second = sum.wzyx * place;
  })";

TEST(BifrostCode, TheSimulatorNeedsEveryMark) {
  using Spoil = std::function<void(Header&, Executable&)>;
  const auto without = [](uint8_t slots) -> Spoil {
    return [=](Header& header, Executable&) { header.waits &= ~slots; };
  };
  const std::vector<std::pair<std::string, Spoil>> cases = {
      {"values", [](auto&, auto&) {}},
      {"with no wait for", without(0x1f)},
      {"with no wait for", without(0x20)},
      {"a wait for slot 6", without(1U << kDepthSlot)},
      {"a wait for slot 7", without(1U << kColourSlot)},
      {"staging register", [](Header& header, auto&) { header.staging_barrier = false; }},
      {"reconverge",
       [](Header& header, auto&) {
         if (header.flow == ClauseFlow::kReconverge) header.flow = ClauseFlow::kGoOn;
       }},
      {"location 1", [](auto&, Executable& executable) { executable.blend_returns.clear(); }},
      {"32 registers",
       [](auto&, Executable& executable) { executable.programs[0].registers = 32; }},
  };
  const Executable whole = executable_of(Stage::kFragment, kBranchingFragment);
  const std::string module = module_of(Stage::kFragment, kBranchingFragment);
  for (const auto& [cause, spoil] : cases) {
    Executable executable = whole;
    executable.programs[0].registers = 64;
    Program program = decode(executable.programs[0].code);
    // An idle instruction that only a program of 64 registers can have.
    Tuple& idle = *std::ranges::find_if(program.tuples, [](const Tuple& tuple) {
      return tuple.fma().is_nop() && tuple.add().instruction.opcode == Opcode::kLdVarImm;
    });
    const auto move = Instruction(Opcode::kMov, Type::kI32).from(Source::reg(40));
    idle.on(Pipe::kFma) = {move, encode(move, Pipe::kFma)};

    for (Clause& clause : program.clauses) spoil(clause.header, executable);
    executable.programs[0].code = assemble(program);
    conformance::MaliExecutor executor(
        [&](const auto&, const auto&) { return write_executable(executable); },
        {.lanes = warp_lanes(Family::kBifrost), .contains_lapses = false});
    const conformance::Verdict verdict = check_module(module, executor).at(0);
    EXPECT_EQ(verdict.result == conformance::Result::kAgree, cause == "values") << verdict;
    EXPECT_THAT(verdict.detail, HasSubstr(cause));
  }
}

TEST(BifrostCode, AChainOfResultsStaysOutOfRegisters) {
  const Program program = decode(executable_of(Stage::kFragment, R"(
    layout(location = 0) in float x;
    layout(location = 0) out float y;
    void main() { y = max(min(x * 3 + 7, 11) * 13 + 17, 19); })")
                                     .programs[0]
                                     .code);
  const auto is_paired = [](const Tuple& tuple) {
    return tuple.fma().instruction.opcode == Opcode::kFma && !tuple.fma().write;
  };
  EXPECT_EQ(std::ranges::count_if(program.tuples, is_paired), 2) << print(program);
}

TEST(BifrostCode, HelpersLiveAsLongAsDerivativesNeedThem) {
  const Program program =
      decode(executable_of(Stage::kFragment, kBranchingFragment).programs[0].code);
  bool has_sampled = false;
  for (const Clause& clause : program.clauses) {
    EXPECT_EQ(clause.header.ends_helpers, has_sampled) << label_of(clause);
    has_sampled |= clause.header.message == Message::kTexture;
  }
  EXPECT_TRUE(has_sampled);
}

TEST(BifrostCode, APointSizeTakesOneProgram) {
  const std::string start =
      "layout(location = 0) out float v; void main() { gl_Position = vec4(v = gl_VertexIndex);";
  EXPECT_EQ(executable_of(Stage::kVertex, start + "}").programs.size(), 2);
  const Executable points = executable_of(Stage::kVertex, start + "gl_PointSize = 2; }");
  ASSERT_EQ(points.programs.size(), 1);
  EXPECT_EQ(points.programs[0].kind, ProgramKind::kMain);
}

TEST(BifrostCode, NamesWhatItLacks) {
  const auto refusal = [](Stage stage, const std::string& source) {
    return std::string(compile(stage, source).status().message());
  };
  EXPECT_THAT(
      refusal(Stage::kCompute,
              "layout(binding = 0) buffer B { uint64_t x; }; void main() { atomicAdd(x, 1ul); }"),
      HasSubstr("Int64Atomics"));
  EXPECT_THAT(refusal(Stage::kVertex, "void main() { gl_Layer = gl_InstanceIndex; }"),
              HasSubstr("layer"));
  EXPECT_THAT(refusal(Stage::kCompute, R"(layout(binding = 0) uniform U { uint u; } many[252];
                      layout(binding = 1) buffer B { uint x; }; void main() { x = many[x].u; })"),
              HasSubstr("251 uniform buffers"));
}

TEST(BifrostCode, ReportsOneUnitOfArithmetic) {
  const v1::ShaderStats stats = checked(compile(Stage::kFragment, kBranchingFragment)).stats;
  EXPECT_EQ(stats.simd_width(), 8);
  EXPECT_GT(stats.fma_cycles(), 0);
  EXPECT_EQ(stats.texture_cycles(), 1);
  EXPECT_FALSE(stats.has_cvt_cycles() || stats.has_sfu_cycles());
}

}  // namespace
}  // namespace kiln::mali::bifrost
