// Checks the corpus's core shaders on each executor. These take minutes each.

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <map>
#include <thread>

#include "tests/conformance/executors/executors.h"
#include "tests/support/program.h"
#include "tests/support/test_data.h"

namespace kiln::conformance {
namespace {

// Modules whose behaviour the specification leaves open in a way that the interpreter cannot see.
constexpr auto kUndefinedOnLavapipe = std::to_array<std::string_view>({
    // Its push constant block has no Offset decoration.
    "KhronosGroup_SPIRV-Reflect/tests/multi_entrypoint/multi_entrypoint.spv",
    // Invocations pick different descriptors, with no NonUniform decoration.
    "KhronosGroup_SPIRV-Reflect/tests/hlsl/array_of_structured_buffer.spv",
    "jmorton06_Lumos/Lumos/Assets/Shaders/CompiledSPV/Text.frag.spv",
    // Its output is an OpUndef when the debug view's number is out of range.
    "SaschaWillems_Vulkan/shaders/hlsl/deferred/deferred.frag.spv",
    // It magnifies lavapipe's error in Acos, which is within the 4096 ULP that Vulkan allows. The
    // interpreter sees only Kiln's expansion, which errs far less.
    "jmorton06_Lumos/Lumos/Assets/Shaders/CompiledSPV/CreateEnvironmentMap.frag.spv",
});

struct Totals {
  size_t entry_points = 0;
  size_t agreeing = 0;
  std::map<std::string, size_t> agreeing_by_stage;
  std::vector<std::string> mismatches;
};

Totals check_corpus(std::vector<std::string> command,
                    std::span<const std::string_view> left_out = {}) {
  std::string list;
  for (const test::CorpusFile& file : test::corpus_modules()) {
    const auto names_it = [&](std::string_view name) { return file.path.native().ends_with(name); };
    if (file.flavour == "Shader" && file.category == "core" &&
        std::ranges::none_of(left_out, names_it)) {
      list += file.path.native() + '\n';
    }
  }
  const test::TempDir folder;
  command.insert(command.end(), {"--jobs", std::to_string(std::thread::hardware_concurrency()),
                                 "@" + folder.write("list", list)});
  const test::ProgramResult result = test::run_program(command);
  Totals totals;
  for (const absl::string_view line : absl::StrSplit(result.out, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    if (fields.size() == 1) continue;
    ++totals.entry_points;
    if (fields[0] == "mismatch") totals.mismatches.emplace_back(line);
    if (fields[0] == "agree") {
      ++totals.agreeing;
      ++totals.agreeing_by_stage[fields[1]];
    }
  }
  EXPECT_GT(totals.entry_points, 0) << result.err;
  return totals;
}

class Corpus : public testing::Test {
 protected:
  void SetUp() override { KILN_SKIP_WITHOUT_CORPUS(); }

  static void expect_agreement(const std::string& target) {
    if (const auto made = make_executor(target); !made.ok()) GTEST_SKIP() << made.status();
    const Totals totals = check_corpus({KILN_CONFORMANCE, "--against", target});
    EXPECT_THAT(totals.mismatches, testing::IsEmpty());
    EXPECT_GE(totals.agreeing * 100, totals.entry_points * 90);
  }
};

// On one known release of Mesa, since the list above is true of that one.
TEST_F(Corpus, TheInterpreterAgreesWithLavapipe) {
  const std::filesystem::path launcher = test::shared_path("peers/run");
  KILN_SKIP_WITHOUT(launcher);
  KILN_SKIP_WITHOUT(test::test_data_dir() / "peers/amd64");
  Totals totals =
      check_corpus({launcher, "lavapipe", "--prog", KILN_CONFORMANCE, "--against", "lavapipe"},
                   kUndefinedOnLavapipe);
  EXPECT_THAT(totals.mismatches, testing::IsEmpty());
  EXPECT_GE(totals.agreeing, 300);
  for (const char* stage : {"compute", "vertex", "fragment"}) {
    EXPECT_GE(totals.agreeing_by_stage[stage], 50) << stage;
  }
}

TEST_F(Corpus, Avx2CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-x86-64-v3"); }
TEST_F(Corpus, Avx512CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-x86-64-v4"); }
TEST_F(Corpus, Aarch64CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-aarch64"); }

}  // namespace
}  // namespace kiln::conformance
