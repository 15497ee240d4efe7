// The compiler's steps, taken apart.

#include <gmock/gmock.h>

#include "compiler_core/compiler.h"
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

TEST_F(Steps, IntelsGenerationsShareTheirOptimisation) {
  const auto optimised = [&](const v1::CompileSettings& settings) {
    return checked(compiler_.optimise(shader_, settings)).shader;
  };
  const auto first = optimised(settings_for("intel-skl"));
  EXPECT_EQ(optimised(settings_for("intel-tgl")), first);
  EXPECT_EQ(checked(compiler_.compile(shader_, settings_for("intel-tgl"))).binary,
            checked(compiler_.compile(checked(restore(store(shader_))), settings_for("intel-tgl")))
                .binary);

  v1::CompileSettings plain = settings_for("intel-tgl");
  plain.mutable_options()->set_skip_optimisation(true);
  const auto second = optimised(settings_for("intel-tgl"));
  EXPECT_NE(optimised(plain), second);
}

TEST_F(Steps, DamagedIrIsRefused) {
  const std::string bytes = store(shader_);
  EXPECT_TRUE(absl::IsInvalidArgument(restore(bytes.substr(0, bytes.size() / 2)).status()));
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
