// Evidence that the simulator reads the hardware as Mesa does: the code that Mesa makes of each of
// our shaders must keep all of its rules, and give the interpreter's answers.

#include <gmock/gmock.h>

#include <filesystem>

#include "compiler_core/conformance/executors/gpu.h"
#include "tests/compiler_core/targets/mali/simulator/mesa_artifact.h"
#include "tests/conformance/check_module.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"

namespace kiln::mali {
namespace {

namespace fs = std::filesystem;

void check_mesas_code(Family family, Stage stage, const std::string& extension,
                      size_t least_count) {
  const test::TempDir folder;
  std::vector<fs::path> modules;
  for (const fs::directory_entry& entry : fs::directory_iterator("../../mesa_shaders")) {
    const fs::path& source = entry.path();
    if (source.extension() != extension) continue;
    // Its gradients go through a TEXC whose operation is in a register.
    if (family == Family::kBifrost && source.stem() == "textured") continue;
    modules.emplace_back(folder.write(
        source.stem().string() + ".spv",
        test::compile_glsl(stage, test::read_file(source), {.target_env = "vulkan1.1"})));
  }
  ASSERT_GE(modules.size(), least_count);

  const std::vector<test::MesaBinary> binaries = test::mesa_mali_binaries(modules, family);
  for (size_t i = 0; i < modules.size(); ++i) {
    conformance::MaliExecutor executor(
        [&](const conformance::Subject& subject, const conformance::Scenario&) {
          return write_executable(artifact_of(binaries[i], subject.interface, family));
        },
        {.lanes = warp_lanes(family), .contains_lapses = false});
    const conformance::Verdict verdict = check_module(test::read_file(modules[i]), executor).at(0);
    EXPECT_EQ(verdict.result, conformance::Result::kAgree) << modules[i].stem() << ": " << verdict;
    testing::Test::RecordProperty(modules[i].stem(), verdict.detail);
  }
}

TEST(MesasCode, RunsComputeShaders) {
  KILN_SKIP_WITHOUT_MESA_MALI();
  check_mesas_code(Family::kValhall, Stage::kCompute, ".comp", 10);
}

TEST(MesasCode, RunsVertexShaders) {
  KILN_SKIP_WITHOUT_MESA_MALI();
  check_mesas_code(Family::kValhall, Stage::kVertex, ".vert", 5);
}

TEST(MesasCode, RunsFragmentShaders) {
  KILN_SKIP_WITHOUT_MESA_MALI();
  check_mesas_code(Family::kValhall, Stage::kFragment, ".frag", 5);
}

// Not compute shaders: PanVK's storage buffers are in descriptor sets that Kiln's driver lacks.
TEST(MesasCode, RunsOnBifrost) {
  KILN_SKIP_WITHOUT_MESA_MALI();
  check_mesas_code(Family::kBifrost, Stage::kVertex, ".vert", 5);
  check_mesas_code(Family::kBifrost, Stage::kFragment, ".frag", 5);
}

}  // namespace
}  // namespace kiln::mali
