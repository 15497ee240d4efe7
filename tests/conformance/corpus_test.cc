// Checks the corpus's core shaders and kernels on each executor. These take minutes each.

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <map>
#include <set>
#include <thread>

#include "tests/conformance/executors/executors.h"
#include "tests/support/daemon_output.h"
#include "tests/support/ocloc.h"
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

constexpr auto kUncheckedKernels = std::to_array<std::string_view>({
    // Together they hold over a thousand kernels that store nothing.
    "/10kernels.spv",
    "/100kernels.spv",
    "/1000kernels.spv",
});

struct Totals {
  size_t entry_points = 0;
  size_t agreeing = 0;
  std::map<std::string, size_t> agreeing_by_stage;
  std::vector<std::string> mismatches;
};

// A file that lists the modules which `is_wanted` accepts.
class ListFile {
 public:
  explicit ListFile(const auto& is_wanted) {
    std::string list;
    for (const test::CorpusFile& file : test::corpus_modules()) {
      if (is_wanted(file)) list += file.path.native() + '\n';
    }
    path_ = folder_.write("list", list);
  }
  std::string argument() const { return "@" + path_; }

 private:
  test::TempDir folder_;
  std::string path_;
};

Totals check_corpus(test::Arguments command, std::string_view flavour,
                    std::span<const std::string_view> left_out = {}) {
  const ListFile list([&](const test::CorpusFile& file) {
    const auto names_it = [&](std::string_view name) { return file.path.native().ends_with(name); };
    return file.flavour == flavour && file.category == "core" &&
           std::ranges::none_of(left_out, names_it);
  });
  command.insert(command.end(),
                 {"--jobs", std::to_string(std::thread::hardware_concurrency()), list.argument()});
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

enum class Kernels : uint8_t { kCore, kOthers };

class Corpus : public testing::Test {
 protected:
  void SetUp() override { KILN_SKIP_WITHOUT_CORPUS(); }

  static void expect_agreement(const std::string& target, test::Arguments flags = {}) {
    if (const auto made = make_executor(target); !made.ok()) GTEST_SKIP() << made.status();
    flags.insert(flags.begin(), {KILN_CONFORMANCE, "--against", target});
    const bool is_opencl = target.starts_with("opencl");
    const Totals totals = check_corpus(flags, is_opencl ? "Kernel" : "Shader", kUncheckedKernels);
    EXPECT_THAT(totals.mismatches, testing::IsEmpty());
    // A GPU has no robust access to contain a kernel that leaves its buffers, and Mali no doubles.
    const bool is_gpu = target.starts_with("opencl-mali") || target.starts_with("opencl-intel");
    const size_t least_percent = is_gpu ? 80 : 90;
    EXPECT_GE(totals.agreeing * 100, totals.entry_points * least_percent);
  }

  // For every OpenCL preset with doubles: the results whose status is none of these.
  static std::vector<std::string> compile_kernels(Kernels which,
                                                  const std::set<std::string>& statuses) {
    const ListFile list([&](const test::CorpusFile& file) {
      return file.flavour == "Kernel" && (file.category == "core") == (which == Kernels::kCore);
    });
    const test::ProgramResult result =
        test::Daemon().kiln({"compile", list.argument(), "--json", "--target",
                             "opencl-x86-64-v3,opencl-x86-64-v4,opencl-aarch64,opencl-intel-tgl"});
    EXPECT_NE(result.out, "") << result.err;
    std::vector<std::string> others;
    for (const nlohmann::json& line : test::json_lines(result)) {
      if (!statuses.contains(line.at("status"))) others.push_back(line.dump());
    }
    return others;
  }
};

// On one known release of Mesa, since the list above is true of that one.
TEST_F(Corpus, TheInterpreterAgreesWithLavapipe) {
  const std::filesystem::path launcher = test::shared_path("peers/run");
  KILN_SKIP_WITHOUT(launcher);
  KILN_SKIP_WITHOUT(test::test_data_dir() / "peers/amd64");
  Totals totals =
      check_corpus({launcher, "lavapipe", "--prog", KILN_CONFORMANCE, "--against", "lavapipe"},
                   "Shader", kUndefinedOnLavapipe);
  EXPECT_THAT(totals.mismatches, testing::IsEmpty());
  EXPECT_GE(totals.agreeing, 300);
  for (const char* stage : {"compute", "vertex", "fragment"}) {
    EXPECT_GE(totals.agreeing_by_stage[stage], 50) << stage;
  }
}

TEST_F(Corpus, Avx2CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-x86-64-v3"); }
TEST_F(Corpus, Avx512CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-x86-64-v4"); }
TEST_F(Corpus, Aarch64CodeAgreesWithTheInterpreter) { expect_agreement("llvmpipe-aarch64"); }
TEST_F(Corpus, MaliG610CodeAgreesWithTheInterpreter) { expect_agreement("mali-g610"); }
TEST_F(Corpus, MaliG52CodeAgreesWithTheInterpreter) { expect_agreement("mali-g52"); }
TEST_F(Corpus, SpillingMaliG57CodeAgreesWithTheInterpreter) {
  expect_agreement("mali-g57", {"--max-registers", "16", "--seed", "2"});
}
TEST_F(Corpus, HaswellCodeAgreesWithTheInterpreter) { expect_agreement("intel-hsw"); }
TEST_F(Corpus, SkylakeCodeAgreesWithTheInterpreter) { expect_agreement("intel-skl"); }
TEST_F(Corpus, TigerLakeCodeAgreesWithTheInterpreter) { expect_agreement("intel-tgl"); }
TEST_F(Corpus, WideSkylakeCodeAgreesWithTheInterpreter) {
  expect_agreement("intel-skl", {"--simd-width", "32", "--seed", "3"});
}
TEST_F(Corpus, SpillingTigerLakeCodeAgreesWithTheInterpreter) {
  expect_agreement("intel-tgl", {"--max-registers", "48", "--seed", "2"});
}

TEST_F(Corpus, EveryCoreKernelCompiles) {
  EXPECT_THAT(compile_kernels(Kernels::kCore, {"compiled", "cached"}), testing::IsEmpty());
}

TEST_F(Corpus, OtherKernelsCompileOrAreRefused) {
  EXPECT_THAT(compile_kernels(Kernels::kOthers, {"compiled", "cached", "unsupported", "invalid"}),
              testing::IsEmpty());
}

TEST_F(Corpus, OclocAcceptsEveryZebin) {
  if (!test::has_ocloc()) GTEST_SKIP() << "ocloc is not installed";
  const ListFile list([](const test::CorpusFile& file) { return file.flavour == "Kernel"; });
  const test::TempDir out;
  test::Daemon().kiln(
      {"compile", list.argument(), "--target", "opencl-intel-tgl", "--zebin", "--out", out.path()});
  size_t zebins = 0;
  for (const auto& file : std::filesystem::directory_iterator(out.path())) {
    EXPECT_EQ(test::complaints_of_ocloc(file.path()), "") << file;
    ++zebins;
  }
  EXPECT_GE(zebins, 200);
}

TEST_F(Corpus, Avx2KernelsAgreeWithTheInterpreter) { expect_agreement("opencl-x86-64-v3"); }
TEST_F(Corpus, Avx512KernelsAgreeWithTheInterpreter) { expect_agreement("opencl-x86-64-v4"); }
TEST_F(Corpus, Aarch64KernelsAgreeWithTheInterpreter) { expect_agreement("opencl-aarch64"); }
TEST_F(Corpus, MaliKernelsAgreeWithTheInterpreter) { expect_agreement("opencl-mali-g610"); }
TEST_F(Corpus, IntelKernelsAgreeWithTheInterpreter) { expect_agreement("opencl-intel-tgl"); }
TEST_F(Corpus, SizedKernelsAgreeWithTheInterpreter) {
  expect_agreement("opencl", {"--workgroup-size", "24,1,1"});
}
TEST_F(Corpus, UnoptimisedRobustKernelsAgreeWithTheInterpreter) {
  expect_agreement("opencl", {"--skip-optimisation", "--robust-access"});
}

}  // namespace
}  // namespace kiln::conformance
