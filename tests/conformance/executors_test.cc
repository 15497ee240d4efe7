// Checks every executor on the shaders beside this file.

#include "tests/conformance/executors/executors.h"

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/conformance/check_module.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"
#include "tests/support/kernel.h"

namespace kiln::conformance {
namespace {

struct Sample {
  const char* file;
  Stage stage;
  std::string_view environment = "vulkan1.2";
};

constexpr auto kSamples = std::to_array<Sample>({
    {"storage.comp", Stage::kCompute},
    {"skinning.vert", Stage::kVertex},
    {"sampling.frag", Stage::kFragment},
    {"texels.frag", Stage::kFragment},
    {"loose_uniforms.vert", Stage::kVertex, "opengl"},
    {"patch.tesc", Stage::kTessControl},
    {"patch.tese", Stage::kTessEvaluation},
    {"strips.geom", Stage::kGeometry},
});

std::string name_of_test(const testing::TestParamInfo<std::string>& test) {
  std::string name = test.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

class Against : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    auto made = make_executor(GetParam());
    if (absl::IsUnavailable(made.status())) GTEST_SKIP() << made.status().message();
    ASSERT_TRUE(made.ok()) << made.status();
    executor_ = *std::move(made);
  }

  static bool runs(const Sample& sample) {
    const bool is_between = sample.stage >= Stage::kTessControl && sample.stage <= Stage::kGeometry;
    if (GetParam().starts_with("mali") || GetParam() == "intel-hsw") return !is_between;
    return GetParam() != "lavapipe" || (!is_between && sample.environment != "opengl");
  }

  std::unique_ptr<Executor> executor_;
};

TEST_P(Against, TheSamplesAgree) {
  for (const Sample& sample : kSamples) {
    if (!runs(sample)) continue;
    const std::string source = test::read_file(std::filesystem::path("shaders") / sample.file);
    const Verdict verdict =
        check_module(test::compile_glsl(sample.stage, source, {std::string(sample.environment)}),
                     *executor_, {.good_runs = 4})
            .at(0);
    EXPECT_EQ(verdict.result, Result::kAgree) << sample.file << ": " << verdict.detail;
  }
}

TEST_P(Against, GeneratedMaterialsAgree) {
  const std::vector<std::string> paths =
      absl::StrSplit(test::read_file(KILN_MATERIALS), '\n', absl::SkipEmpty());
  ASSERT_THAT(paths, testing::SizeIs(4));
  for (const std::string& path : paths) {
    const Verdict verdict = check_module(test::read_file(path), *executor_, {.good_runs = 1}).at(0);
    EXPECT_EQ(verdict.result, Result::kAgree) << path << ": " << verdict.detail;
  }
}

INSTANTIATE_TEST_SUITE_P(Executors, Against,
                         testing::Values("lavapipe", "passes", "llvmpipe-x86-64-v3",
                                         "llvmpipe-x86-64-v4", "llvmpipe-aarch64", "mali-g610",
                                         "mali-g57", "mali-g52", "intel-hsw", "intel-skl",
                                         "intel-tgl"),
                         name_of_test);

TEST(Kernels, TheSampleAgreesHoweverItIsCompiled) {
  std::array<v1::CompileSettings, 4> ways;
  ways[1].mutable_options()->set_skip_optimisation(true);
  ways[2].mutable_state()->set_robust_access(true);
  ways[3].mutable_state()->mutable_workgroup_size()->Resize(2, 5);
  ways[3].mutable_state()->add_workgroup_size(1);
  const std::string source = test::read_file("shaders/arguments.cl");
  for (const uint32_t address_bits : {32U, 64U}) {
    const std::string module = test::compile_opencl_c(source, {address_bits});
    for (const v1::CompileSettings& settings : ways) {
      const Verdict verdict =
          check_module(module, **make_executor("opencl", settings), {.good_runs = 3}).at(0);
      EXPECT_EQ(verdict.result, Result::kAgree) << settings.DebugString() << verdict.detail;
    }
  }
}

class KernelsAgainst : public testing::TestWithParam<std::string> {};

TEST_P(KernelsAgainst, TheSampleAgrees) {
  const auto executor = make_executor(GetParam());
  if (absl::IsUnavailable(executor.status())) GTEST_SKIP() << executor.status().message();
  const std::string module = test::compile_opencl_c(test::read_file("shaders/arguments.cl"));
  const Verdict verdict = check_module(module, **executor).at(0);
  EXPECT_EQ(verdict.result, Result::kAgree) << verdict.detail;
}

INSTANTIATE_TEST_SUITE_P(Executors, KernelsAgainst,
                         testing::Values("opencl-aarch64", "opencl-mali-g610", "opencl-intel-tgl"),
                         name_of_test);

}  // namespace
}  // namespace kiln::conformance
