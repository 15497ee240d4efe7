// The simulator's driver and fixed functions, on Kiln's own code.

#include <gmock/gmock.h>

#include <bit>
#include <filesystem>

#include "compiler_core/compiler.h"
#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/support/status.h"
#include "compiler_core/targets/intel/isa/program.h"
#include "compiler_core/targets/intel/simulator/simulator.h"
#include "compiler_core/targets/presets.h"
#include "tests/conformance/check_module.h"
#include "tests/support/checked.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"

namespace kiln::intel::simulator {
namespace {

using exec::Builtin;
using test::checked;
using Words = std::array<uint32_t, 4>;

std::string module_of(const std::filesystem::path& name) {
  return test::compile_glsl(test::stage_of_glsl(name),
                            test::read_file("../../../../conformance/shaders/intel" / name));
}

Executable compiled(const std::string& spirv, uint32_t lanes = 8, v1::CompileSettings settings = {},
                    const char* target = "intel-tgl") {
  *settings.mutable_target() = checked(find_preset(target));
  settings.mutable_options()->set_simd_width(lanes);
  const spirv::Module module = checked(spirv::normalise(spirv));
  Compiler compiler;
  const Preprocessed shader = checked(compiler.preprocess(module, module.entry_points.at(0), {}));
  return read_executable(
      checked(compiler.compile(shader, checked(resolve_settings(settings)))).binary);
}

conformance::Verdict check(const std::string& module, const Executable& executable) {
  conformance::IntelExecutor executor([&](auto&, auto&) { return write_executable(executable); },
                                      {});
  return check_module(module, executor).at(0);
}

// The harness's jobs are so large that they would all go to the wide code.
TEST(Driver, RunsTheNarrowCodeOfWideShaders) {
  for (const char* shader : {"helpers.frag", "samples.frag", "storage_images.frag"}) {
    const std::string module = module_of(shader);
    Executable executable = compiled(module, 32);
    executable.program.code = std::exchange(executable.program.simd16_code, {});
    executable.program.lanes = 16;
    const conformance::Verdict verdict = check(module, executable);
    EXPECT_EQ(verdict.result, conformance::Result::kAgree) << shader << ": " << verdict;
  }
}

TEST(Driver, CatchesAnArtifactThatMisdescribesItsCode) {
  struct Fault {
    const char* shader;
    void (*plant)(Executable&);
    const char* complaint;
  };
  const auto faults = std::to_array<Fault>({
      {"every_id.vert", [](Executable& e) { e.output_slots = 4; }, "outside its URB entry"},
      {"every_id.vert", [](Executable& e) { e.program.lanes = 16; }, "no such width"},
      {"large_patch.tesc",
       [](Executable& e) {
         std::ranges::replace(e.program.words, PushedWord{WordSource::kLevelMask, 3}, PushedWord{});
       },
       "differs from its copy"},
      {"long_strips.geom", [](Executable& e) { e.geometry.control = ControlData::kStreams; },
       "strip"},
      {"long_strips.geom", [](Executable& e) { e.program.payload.input_slots = 2; },
       "no inputs in registers"},
      {"every_input.frag", [](Executable& e) { e.behaviour.writes_depth = false; }, "too long"},
      {"every_input.frag", [](Executable& e) { e.render_targets = 1; }, "no render target"},
      {"every_input.frag",
       [](Executable& e) {
         for (Attribute& each : e.program.payload.attributes) each.flat = false;
       },
       "what is flat"},
      {"helpers.frag", [](Executable& e) { e.behaviour.discards = false; },
       "says that it does not"},
      // Centroids are centres here, but the coordinates without perspective are others.
      {"helpers.frag", [](Executable& e) { e.program.payload.barycentrics <<= 3U; },
       "values; item"},
      {"samples.frag", [](Executable& e) { e.placements.at(0).sampler = {}; }, "sampler state"},
      {"storage_images.frag",
       [](Executable& e) { e.placements.at(1).view = exec::format_named("R8_UINT"); },
       "does not have the format"},
  });
  for (const Fault& fault : faults) {
    const std::string module = module_of(fault.shader);
    Executable executable = compiled(module);
    fault.plant(executable);
    const conformance::Verdict verdict = check(module, executable);
    EXPECT_EQ(verdict.result, conformance::Result::kMismatch) << fault.complaint;
    EXPECT_THAT(verdict.detail, testing::HasSubstr(fault.complaint));
  }
}

TEST(Driver, GivesAThreadOnlyFragmentsThatLieInOnePlane) {
  const Simulator simulator(compiled(test::compile_glsl(Stage::kFragment, R"(#version 460
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(location = 0) in float given;
    layout(location = 0) out vec3 seen;
    void main() {
      seen = vec3(given, dFdxFine(given), subgroupBallotBitCount(subgroupBallot(!gl_HelperInvocation)));
    })")));
  // Two quads of one plane, one of another, and one of none.
  const std::array<float, 16> values = {0, 1, 4, 5, 2, 3, 6, 7, 1, 3, 2, 4, 1, 2, 4, 8};
  const std::array<float, 16> slopes = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 4, 4};
  const std::array<float, 4> lanes = {8, 8, 4, 1};
  const auto words = [](float x, float y, float z) {
    return std::bit_cast<Words>(std::array{x, y, z, 0.F});
  };
  exec::Job job{.items = values.size()};
  std::vector<Words> expected;
  for (uint32_t item = 0; item < job.items; ++item) {
    const uint32_t x = item / 4 * 2 + item % 2;
    const uint32_t y = item / 2 % 2;
    job.inputs[{{Builtin::kFragCoord}}].push_back(
        words(static_cast<float>(x), static_cast<float>(y), 0));
    job.inputs[{}].push_back(words(values[item], 0, 0));
    expected.push_back(words(values[item], slopes[item], lanes[item / 4]));
  }
  EXPECT_EQ(simulator.run(job).at({}), expected);
}

TEST(Driver, SeesAMaskThatAlphaHasLimited) {
  v1::CompileSettings settings;
  settings.mutable_state()->set_samples(4);
  settings.mutable_state()->set_alpha_to_coverage(true);
  const std::string module = test::compile_glsl(Stage::kFragment, R"(#version 460
    layout(location = 0) in float alpha;
    layout(location = 0) out vec4 colour;
    void main() {
      colour = vec4(alpha);
      gl_SampleMask[0] = 13;
    })");
  exec::Job job{.items = 4};
  for (const float alpha : {-1.F, 0.25F, 0.75F, 2.F})
    job.inputs[{}].push_back({std::bit_cast<uint32_t>(alpha)});
  for (const char* target : {"intel-skl", "intel-tgl"}) {
    EXPECT_EQ(Simulator(compiled(module, 8, settings, target))
                  .run(job, {.samples = 4})
                  .at({{Builtin::kSampleMask}}),
              (std::vector<Words>{{0}, {1}, {5}, {13}}));
  }
}

TEST(Driver, RefusesAFragmentPayloadThatCouldHangSkylake) {
  Executable executable = compiled(
      test::compile_glsl(Stage::kFragment, "#version 460\nvoid main() {}"), 8, {}, "intel-skl");
  const auto launch = [&] {
    return catch_refusal([&] { Simulator(executable).run({.items = 4}); });
  };
  EXPECT_TRUE(launch().ok());
  executable.program.payload.attributes.clear();
  EXPECT_THAT(std::string(launch().message()), testing::HasSubstr("neither attributes"));
}

TEST(Driver, RefusesAnInterfaceThatItsStageCannotHave) {
  Executable executable = compiled(module_of("every_id.vert"));
  executable.interface.outputs.at(0).per_vertex = true;
  EXPECT_THAT(catch_refusal([&] { Simulator{executable}; }).ToString(),
              testing::HasSubstr("damaged"));
}

TEST(Driver, LanesOfAnEndlessLoopOfGotosWaitAfterIt) {
  const Executable executable = compiled(test::compile_glsl(Stage::kCompute, R"(#version 460
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer Data { int v[]; };
    void step(int i) {
      if (i >= v[gl_LocalInvocationIndex]) {
        atomicAdd(v[9], i);
        if (v[gl_LocalInvocationIndex + 1] == 1) return;
        atomicAdd(v[8], i);
      }
      atomicAdd(v[7], i);
    }
    void main() { for (int i = 0;; ++i) { step(i); atomicAdd(v[6], i); } })"));
  const std::vector<uint8_t> code(executable.program.code.begin(), executable.program.code.end());
  const auto instructions = decode_program(code, executable.generation).instructions;
  ASSERT_GE(instructions.size(), 2);
  EXPECT_EQ(instructions.end()[-2].opcode, Opcode::kGoto);
  EXPECT_EQ(instructions.back().opcode, Opcode::kJoin);
}

// Anything but a Refusal, or a run to the end, fails.
TEST(Driver, SurvivesDamageToAnyByteOfAnArtifactsDescription) {
  for (const char* shader : {"every_id.vert", "large_patch.tesc", "quads.tese", "triangles.geom",
                             "every_input.frag", "bindless.comp"}) {
    const Executable whole = compiled(module_of(shader));
    const std::string bytes = write_executable(whole);
    const size_t code = bytes.find(whole.program.code);
    size_t refused = 0;
    for (size_t at = 0; at < bytes.size(); at += at == code ? whole.program.code.size() : 1) {
      for (const char value : {'\0', '\x7f'}) {
        std::string damaged = bytes;
        damaged[at] = value;
        const absl::Status status = catch_refusal([&] {
          Simulator(read_executable(damaged))
              .run({.items = 4, .input_vertices = 3}, {.step_limit = 10000});
        });
        refused += status.ok() ? 0 : 1;
      }
    }
    EXPECT_GT(refused, kArtifactFormat.tag.size() * 2) << shader;
  }
}

}  // namespace
}  // namespace kiln::intel::simulator
