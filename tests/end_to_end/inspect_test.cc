// What `kiln inspect` says of a known shader, and that objdump finds the same in its binary.

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/daemon.h"
#include "tests/support/daemon_output.h"
#include "tests/support/glsl.h"

namespace kiln::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kRoots = R"(#version 450
  layout(local_size_x = 32, local_size_y = 2) in;
  layout(push_constant) uniform Push { vec3 weights; };
  layout(set = 2, binding = 5) buffer Data { uint header; float values[]; };
  float root(float value) { return sqrt(value) * weights.z; }
  void main() { values[gl_LocalInvocationIndex] = root(values[gl_LocalInvocationIndex]); })";

class InspectTest : public testing::Test {
 protected:
  std::string inspect(Arguments view, const std::string& target = "llvmpipe-x86-64-v3") const {
    view.insert(view.begin(), {"inspect", module, "--target", target});
    const ProgramResult result = daemon.kiln(view);
    EXPECT_EQ(result.err, "");
    return result.out;
  }

  const Daemon daemon;
  const TempDir files;
  const std::string module = files.write("roots.spv", compile_glsl(Stage::kCompute, kRoots));
};

TEST_F(InspectTest, TheInterfaceHasTheLaunchAndTheBindings) {
  EXPECT_THAT(inspect({"--interface"}),
              AllOf(HasSubstr("stage=compute size_x=32 size_y=2"), HasSubstr("push_bytes=12"),
                    HasSubstr("set=2 binding=5 kind=storage_buffer count=1 size=4 stride=4")));
}

TEST_F(InspectTest, TheIrCanBeSeenAfterEveryListedPass) {
  EXPECT_THAT(inspect({"--after", "translate"}), HasSubstr("call"));
  EXPECT_THAT(inspect({"--after", "inline_calls"}), Not(HasSubstr("call")));
  const std::vector<std::string> passes =
      absl::StrSplit(inspect({"--passes"}), '\n', absl::SkipEmpty());
  EXPECT_THAT(passes, testing::Contains("lower_to_masks"));
  for (const std::string& pass : passes)
    EXPECT_THAT(inspect({"--after", pass}), HasSubstr("sqrt")) << pass;
}

TEST_F(InspectTest, TheDisassemblyIsOfTheTargetsInstructionSet) {
  EXPECT_THAT(inspect({"--disassembly"}),
              AllOf(HasSubstr("vsqrtps"), HasSubstr("ymm"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(inspect({"--disassembly"}, "llvmpipe-x86-64-v4"), HasSubstr("zmm"));
  EXPECT_THAT(inspect({"--disassembly"}, "llvmpipe-aarch64"), HasSubstr("fsqrt"));
}

TEST_F(InspectTest, ObjdumpReadsTheBinaryAndCountsTheSameInstructions) {
  const ProgramResult compiled =
      daemon.kiln({"compile", module, "--target", "llvmpipe", "--json", "--out", files / "out"});
  const ProgramResult dump =
      run_program({"objdump", "-d", "--no-show-raw-insn", column(compiled, "output").at(0)});
  ASSERT_EQ(dump.exit_code, 0) << dump.err;
  EXPECT_THAT(dump.out,
              AllOf(HasSubstr("<kiln_main>:"), HasSubstr("sqrt"), Not(HasSubstr("(bad)"))));

  const std::vector<std::string> lines = absl::StrSplit(dump.out, '\n');
  // The figure leaves out the padding that aligns loops.
  const auto is_instruction = [](const std::string& line) {
    return absl::StrContains(line, ":\t") && !absl::StrContains(line, "nop") &&
           !absl::StrContains(line, "%ax,%ax");
  };
  EXPECT_EQ(json_lines(compiled).at(0).at("stats").at("instructions"),
            std::ranges::count_if(lines, is_instruction));
}

}  // namespace
}  // namespace kiln::test
