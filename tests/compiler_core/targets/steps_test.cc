// The compiler's steps, taken apart.

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "compiler_core/compiler.h"
#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/pipeline.h"
#include "compiler_core/targets/presets.h"
#include "tests/support/checked.h"
#include "tests/support/glsl.h"

namespace kiln {
namespace {

using test::checked;

constexpr std::string_view kShader = R"(#version 450
  layout(location = 0) in vec4 position;
  layout(location = 0) out vec2 shade;
  layout(binding = 0) uniform Scene { mat4 transform; int count; };
  void main() {
    const float weights[3] = {0.25, 0.5, 2};
    shade = position.xy;
    for (int i = 0; i < count; ++i) shade *= weights[i % 3];
    gl_Position = transform * position;
  })";

class Steps : public testing::Test {
 protected:
  static v1::CompileSettings settings_for(std::string_view preset) {
    v1::CompileSettings settings;
    *settings.mutable_target() = checked(find_preset(preset));
    return checked(resolve_settings(settings));
  }

  Compiler compiler_;
  const spirv::Module module_ =
      checked(spirv::normalise(test::compile_glsl(Stage::kVertex, kShader)));
  const Preprocessed shader_ = checked(compiler_.preprocess(module_, module_.entry_points[0], {}));
};

TEST_F(Steps, StoredIrCompilesToTheSameBytes) {
  const Preprocessed restored = checked(restore(store(shader_)));
  for (const char* preset :
       {"mali-g610", "mali-g57", "mali-g52", "intel-skl", "llvmpipe-aarch64"}) {
    const Artifact whole = checked(compiler_.compile(shader_, settings_for(preset)));
    const Artifact apart =
        checked(compiler_.compile(checked(compiler_.optimise(restored, settings_for(preset)))));
    EXPECT_EQ(apart.binary, whole.binary) << preset;
    EXPECT_EQ(apart.ir, whole.ir) << preset;
  }
}

TEST_F(Steps, AFamilysGenerationsShareTheirOptimisation) {
  const auto optimised = [&](const v1::CompileSettings& settings) {
    return checked(compiler_.optimise(shader_, settings)).shader;
  };
  for (const auto& [older, newer] :
       {std::pair("intel-skl", "intel-tgl"), std::pair("mali-g52", "mali-g610")}) {
    const v1::CompileSettings settings = settings_for(newer);
    const auto first = optimised(settings_for(older));
    EXPECT_EQ(optimised(settings), first);
    EXPECT_EQ(checked(compiler_.compile(shader_, settings)).binary,
              checked(compiler_.compile(checked(restore(store(shader_))), settings)).binary);

    v1::CompileSettings plain = settings;
    plain.mutable_options()->set_skip_optimisation(true);
    v1::CompileSettings robust = settings;
    robust.mutable_state()->set_robust_access(true);
    for (const v1::CompileSettings& other : {plain, robust}) {
      const auto usual = optimised(settings);
      EXPECT_NE(optimised(other), usual);
    }
  }
}

TEST_F(Steps, IrThatPreprocessingWouldNotLeaveIsRefused) {
  const std::string output = "launch stage=fragment\nvariable 0 f32 mode=output";
  const std::string write = "%o = var ref\nstore_var %o, f32:1\n";
  const std::string early_return = "%c = is_helper bool\n^i = if %c {\nbreak ^f\n}\n";
  const std::tuple<std::string, std::string, const char*> cases[] = {
      {"lowered inputs=vec4", "", "lowered"},
      {"launch size_y=0", "", "launch"},
      {"launch size_x=65536 size_y=65536", "", "launch"},
      {"launch stage=fragment output_vertices=61", "", "launch"},
      {"launch stage=kernel", "", "addresses"},
      {"variable 0 f32 mode=input", "", "compute stage has no input"},
      {output + " builtin=position", "", "fragment stage has no output 'position'"},
      {output + " builtin=sample_mask", "", "wrong type"},
      {"variable 0 f32", "%a = var ref\ncopy_var %a, %a\n", "lowered"},
      {output, "%c = is_helper bool\n^i = if %c {\n" + write + "}\n", "at the end"},
      {output, "^b = block {\n" + write + "}\n", "at the end"},
      {output, early_return + write, "returns early"},
      {output, write + early_return, "returns early"},
      {"launch stage=tess_evaluation geometry_instances=2", "", "launch"},
      {"launch stage=vertex\nvariable 0 f32 mode=input", write, "writes to an input"},
      {"launch stage=vertex", "emit_vertex\n", "no operation 'emit_vertex'"},
      {"launch stage=kernel\nkernel address_bits=64\nbinding 0", "", "of no argument"},
      {"", "%x = load f32 i32:0, i32:2 space=push align=4\n", "not aligned"},
      {"binding 0 kind=sampler", "%r = resource i32 i32:0\nstore %r, i32:0, i32:1\n",
       "another kind"},
      {"launch stage=kernel\nkernel address_bits=32", "%i = global_id i32\n", "wrong type"},
      {"launch stage=geometry input_vertices=7", "", "more vertices"},
      {"", "%i = image f32x4 i32:0 sources=1\n", "lacks an operand"}};
  for (const auto& [declarations, code, cause] : cases) {
    const ir::Shader shader =
        ir::parse(absl::StrCat(declarations, "\n^f = function {\n", code, "}"));
    const absl::Status status = restore(ir::serialise(shader)).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(status.ToString(), testing::HasSubstr(cause));
  }
}

TEST_F(Steps, AConstantHandleKeepsAShaderOffTheAosPath) {
  const Preprocessed shader = checked(restore(ir::serialise(ir::parse(R"(
    launch stage=fragment
    binding 0 size=16
    variable 0 f32x4 mode=output
    ^main = function {
      %colour = load f32x4 i32:0, i32:0 space=uniform visibility=read_only align=16
      %out = var ref
      store_var %out, %colour
    })"))));
  v1::CompileSettings settings = settings_for("llvmpipe-x86-64-v4");
  const std::string binary = checked(compiler_.compile(shader, settings)).binary;
  settings.mutable_options()->set_avoid_aos(true);
  EXPECT_EQ(checked(compiler_.compile(shader, settings)).binary, binary);
}

TEST_F(Steps, ABuiltInOfAnotherStageIsRefused) {
  const spirv::Module module = checked(spirv::normalise(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main" %index %out
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %out Location 0
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %input = OpTypePointer Input %uint
    %output = OpTypePointer Output %uint
    %index = OpVariable %input Input
    %out = OpVariable %output Output
    %main = OpFunction %void None %type
    %start = OpLabel
    %value = OpLoad %uint %index
    OpStore %out %value
    OpReturn
    OpFunctionEnd)"));
  ASSERT_EQ(spirv::validate(module), absl::OkStatus());
  EXPECT_EQ(compiler_.preprocess(module, module.entry_points[0], {}).status(),
            absl::InvalidArgumentError("the vertex stage has no input 'local_index'"));
}

TEST_F(Steps, DamagedIrIsRefused) {
  const std::string bytes = store(shader_);
  EXPECT_TRUE(absl::IsInvalidArgument(restore(bytes.substr(0, bytes.size() / 2)).status()));
}

absl::StatusOr<Preprocessed> restore_text(const std::string& text) {
  return restore(ir::serialise(ir::parse(text)));
}

TEST_F(Steps, AnImageAccessOfTheWrongFormIsRefused) {
  const auto verdict_on = [](const std::string& access) {
    return restore_text("binding 0 kind=storage_image\n^0 = function {\n%0 = resource i32 i32:0\n" +
                        access + "\n}")
        .status();
  };
  EXPECT_EQ(verdict_on("%1 = image i32x2 %0 op=size sources=1"), absl::OkStatus());
  for (const char* access :
       {"%1 = image i32x3 %0 op=size sources=1", "%1 = image i32x2 %0 op=levels sources=1",
        "%1 = image f32 %0 op=samples sources=1",
        "image %0, i32x2:0, f32x4:0 op=write sparse sources=4101"}) {
    EXPECT_THAT(verdict_on(access).ToString(), testing::HasSubstr("is malformed")) << access;
  }
}

TEST_F(Steps, AnInputPastTheLastLocationIsRefusedBeforeAnyPass) {
  const auto verdict_on = [](const char* location) {
    return restore_text(
               absl::StrCat("launch stage=vertex\nvariable 0 [96 f32] mode=input location=",
                            location, "\n^0 = function {\n}"))
        .status();
  };
  EXPECT_EQ(verdict_on("4000"), absl::OkStatus());
  EXPECT_THAT(verdict_on("4001").ToString(), testing::HasSubstr("past location 4095"));
}

TEST_F(Steps, ALibrarysFunctionMayGoThroughCheckedPasses) {
  ir::Builder b(ir::Types{ir::kF32, ir::kF32});
  b.break_to(ir::kFunctionScope, {b.function().params(ir::kFunctionScope)[1]});
  ir::Shader library;
  library.add(b.finish());
  EXPECT_FALSE(passes::run_checked("remove_dead_code", passes::remove_dead_code, library));
  EXPECT_THAT(restore(ir::serialise(library)).status().ToString(),
              testing::HasSubstr("with no params"));
}

TEST_F(Steps, ADotProductOfScalarsCompilesInVec4Mode) {
  const Preprocessed shader = checked(restore_text(R"(launch stage=vertex
    variable 0 f32 mode=input
    variable 1 f32 mode=output
    ^0 = function {
      %0 = var ref
      %1 = load_var f32 %0
      %2 = fdot f32 %1, %1
      %3 = var ref id=1
      store_var %3, %2
    })"));
  EXPECT_EQ(compiler_.compile(shader, settings_for("intel-hsw")).status(), absl::OkStatus());
}

TEST_F(Steps, ALocalOfMediumPrecisionIsNoOutput) {
  const Preprocessed shader = checked(restore_text(R"(launch stage=fragment
    variable 0 f32 medium_precision
    ^0 = function {
      %0 = var ref
      store_var %0, f32:1
    })"));
  v1::CompileSettings settings = settings_for("mali-g610");
  for (const bool skips : {false, true}) {
    settings.mutable_options()->set_skip_optimisation(skips);
    EXPECT_EQ(compiler_.compile(shader, settings).status(), absl::OkStatus());
  }
}

TEST_F(Steps, OnlyAGpuReportsItsUnits) {
  const v1::ShaderStats gpu = checked(compiler_.compile(shader_, settings_for("mali-g610"))).stats;
  EXPECT_EQ(gpu.simd_width(), 16);
  EXPECT_GT(gpu.fma_cycles(), 0);
  EXPECT_GT(gpu.occupancy(), 0);
  EXPECT_EQ(gpu.limiting_unit(), "load_store");
  EXPECT_FALSE(
      checked(compiler_.compile(shader_, settings_for("llvmpipe-aarch64"))).stats.has_occupancy());
}

}  // namespace
}  // namespace kiln
