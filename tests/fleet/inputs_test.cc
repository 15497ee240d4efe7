// Captures, manifests and the CMake function.

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <cstring>
#include <random>

#include "client/farm/paths.h"
#include "tests/fleet/farm.h"
#include "tests/fleet/fossils.h"
#include "tests/support/daemon_output.h"
#include "tests/support/glsl.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr const char* kCompute = R"(#version 450
  layout(constant_id = 3) const uint factor = 2;
  layout(constant_id = 4) const bool twice = false;
  layout(binding = 0) buffer Data { uint value; };
  void main() { value *= twice ? 2 * factor : factor; })";
constexpr const char* kFragment = R"(#version 450
  layout(location = 0) out vec4 colour;
  void main() { colour = gl_FragCoord; })";

class Inputs : public Farm {
 protected:
  const std::string compute = compile_glsl(Stage::kCompute, kCompute);
  const std::string fragment = compile_glsl(Stage::kFragment, kFragment);

  const std::string objects =
      module_entry(1, compute) +
      entry(4, 2, "shaderModules", R"({"code":")" + absl::Base64Escape(fragment) + R"("})") +
      entry(
          2, 3, "setLayouts",
          R"({"bindings":[{"binding":5,"descriptorType":7,"descriptorCount":2,"stageFlags":32}]})") +
      entry(3, 4, "pipelineLayouts",
            R"({"setLayouts":[@0,@3],"pushConstantRanges":[{"offset":4,"size":8}]})") +
      entry(5, 5, "renderPasses2", R"({"attachments":[{"format":130},{"format":97}],
          "subpasses":[{},{"colorAttachments":[{"attachment":1},{"attachment":4294967295}]}]})");
  // The constants are 7 and true.
  const std::string pipelines =
      entry(7, 6, "computePipelines", R"({"layout":@4,"stage":{"stage":32,"module":@1,"name":"main",
          "specializationInfo":{"data":"AQAAAAcAAAA=","mapEntries":[{"constantID":3,"offset":4,"size":4},
                                                                    {"constantID":4,"offset":0,"size":4}]}}})") +
      entry(6, 7, "graphicsPipelines", R"({"layout":@0,"renderPass":@5,"subpass":1,
          "multisampleState":{"rasterizationSamples":4,"alphaToCoverageEnable":1},
          "stages":[{"stage":16,"module":@2,"name":"main"}]})") +
      entry(6, 8, "graphicsPipelines", R"({"layout":@0,"renderPass":@0,
          "pNext":[{"sType":1000044002,"colorAttachmentFormats":[37]}],
          "stages":[{"stage":16,"module":@2,"name":"main"}]})");

  ProgramResult compile(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"compile", "--json"});
    return daemon.kiln(arguments);
  }
  std::string key_of(const std::string& module, Arguments flags) const {
    flags.insert(flags.end(), {files.write("alone.spv", module), "--target", kTarget});
    return column(compile(flags), "key").at(0);
  }
};

TEST_F(Inputs, ACaptureGivesAlphaToCoverageToATargetThatReadsIt) {
  const std::string path = files.write("game.foz", archive_header() + pipelines + objects);
  const ProgramResult alone =
      compile({files.write("alone.spv", fragment), "--target", "intel-tgl", "--samples", "4",
               "--state", R"({"colour_formats":[97,0],"alpha_to_coverage":true})"});
  EXPECT_EQ(column(compile({path, "--target", "intel-tgl"}), "key").at(0),
            column(alone, "key").at(0));
}

TEST_F(Inputs, ACaptureGivesEachStageItsConstantsAndState) {
  const std::string path = files.write("game.foz", archive_header() + pipelines + objects);
  const ProgramResult compiled = compile({path, "--target", kTarget});
  ASSERT_THAT(compiled, succeeds());
  EXPECT_THAT(column(compiled, "path"), Each(path));
  EXPECT_THAT(
      column(compiled, "key"),
      ElementsAre(key_of(fragment, {"--samples", "4", "--state", R"({"colour_formats":[97,0]})"}),
                  key_of(fragment, {"--state", R"({"colour_formats":[37]})"}),
                  key_of(compute, {"--spec", "3=7", "--spec", "4=true"})));
  EXPECT_THAT(column(compile({path, "--target", kTarget, "--stage", "compute"}), "variant"),
              ElementsAre(hash_of(6) + "-compute"));
  EXPECT_EQ(client::expand_paths({path})->list.back().variant->layout.ShortDebugString(),
            "bindings { set: 1 binding: 5 type: 7 count: 2 stages: 32 } push_bytes: 12");
}

TEST_F(Inputs, ACapturedMeshStageIsNotTakenForAnother) {
  const std::string pipeline = entry(6, 7, "graphicsPipelines", R"({"layout":@0,"renderPass":@0,
      "stages":[{"stage":128,"module":@1,"name":"main"},{"stage":16,"module":@2,"name":"main"}]})");
  const std::string path = files.write("game.foz", archive_header() + pipeline + objects);
  EXPECT_EQ(client::expand_paths({path})->list.at(0).variant->name, hash_of(7) + "-mesh");
  EXPECT_THAT(column(compile({path, "--target", kTarget, "--stage", "fragment"}), "variant"),
              ElementsAre(hash_of(7) + "-fragment"));
}

TEST_F(Inputs, ADiffPairsACapturedShaderWhosePipelineChanged) {
  const auto publish_with = [&](const char* release, int pipeline, const std::string& body) {
    const std::string code = compile_glsl(Stage::kCompute, R"(#version 450
        layout(binding = 0) buffer Data { float value; }; void main() { )" +
                                                               body + "}");
    files.write("shaders/game.foz",
                archive_header() + module_entry(1, code) +
                    entry(7, pipeline, "computePipelines",
                          R"({"layout":@0,"stage":{"stage":32,"module":@1,"name":"main"}})"));
    return publish(release);
  };
  ASSERT_THAT(publish_with("1", 2, "value += 1;"), succeeds());
  ASSERT_THAT(publish_with("2", 3, "value = sin(value) * exp(value);"), succeeds());
  const nlohmann::json shaders =
      json_lines(daemon.kiln({"diff", "1", "2", "--json"})).at(0)["targets"][0]["shaders"];
  ASSERT_THAT(shaders, SizeIs(1));
  EXPECT_EQ(shaders[0]["change"], "worse");
}

TEST_F(Inputs, ThePartsOfACaptureReferToEachOther) {
  const std::string first =
      files.write("in/game.foz", archive_header() + objects + module_entry(9, fragment));
  const std::string second = files.write("in/game.1.foz", archive_header() + pipelines);
  EXPECT_THAT(column(compile({second, "--target", kTarget}), "status"),
              ElementsAre("compiled", "compiled", "compiled"));
  // The module that no pipeline uses comes with its defaults.
  EXPECT_THAT(column(compile({files / "in", "--target", kTarget}), "path"),
              ElementsAre(second, second, second, first));
  fs::remove(first);
  EXPECT_THAT(compile({second, "--target", kTarget}),
              fails_with("lacks the pipeline layout " + hash_of(4)));
}

TEST_F(Inputs, APartsOwnObjectsComeFirstAndAPartLeftOutIsNamed) {
  const std::string other =
      files.write("game.2.foz",
                  archive_header() + module_entry(1, fragment) +
                      entry(0, 1, "x", R"({}},"physicalDeviceFeatures":{"robustBufferAccess":1)"));
  const std::string path = files.write(
      "game.foz", archive_header() + objects + pipelines + entry(0, 1, "applicationInfo", "{}"));
  const client::Inputs inputs = client::expand_paths({path}).value();
  EXPECT_EQ(inputs.list.back().read().value(), compute);
  EXPECT_FALSE(inputs.list.back().variant->state.robust_access());
  EXPECT_THAT(inputs.warnings, ElementsAre(HasSubstr(other + ": this part")));
  EXPECT_THAT(client::expand_paths({path, other})->warnings, SizeIs(0));
}

TEST_F(Inputs, ADamagedHeaderFailsAndLosesNoLaterEntry) {
  // In the name, and in the length.
  for (const size_t at : {30, 40, 43}) {
    std::string first = module_entry(1, compute);
    first[at] = 'x';
    const std::string path =
        files.write("bad.foz", archive_header() + first + module_entry(2, fragment));
    const ProgramResult compiled = compile({path, "--target", kTarget});
    EXPECT_THAT(compiled, fails_with("damaged near byte"));
    EXPECT_EQ(json_lines(compiled).back()["variant"], hash_of(2));
  }
  const std::string vast = entry(7, 1, "computePipelines", std::string(2'000'000, '['));
  EXPECT_THAT(compile({files.write("vast.foz", archive_header() + vast), "--target", kTarget}),
              fails_with("over 1000000 values"));
}

TEST_F(Inputs, ACaptureCutAtAnyByteGivesItsWholeEntries) {
  const std::array entries = {module_entry(1, compute), module_entry(2, fragment)};
  const std::string whole = archive_header() + entries[0] + entries[1];
  const size_t first_end = archive_header().size() + entries[0].size();
  for (size_t size = archive_header().size() + 1; size <= whole.size(); ++size) {
    const client::Inputs inputs =
        client::expand_paths({files.write("cut.foz", whole.substr(0, size))}).value();
    ASSERT_THAT(inputs.list, SizeIs((size >= first_end) + (size == whole.size()))) << size;
    ASSERT_THAT(inputs.warnings, SizeIs(size != first_end && size != whole.size())) << size;
    if (!inputs.list.empty()) ASSERT_EQ(inputs.list[0].read().value(), compute);
  }
  const ProgramResult compiled =
      compile({files.write("cut.foz", whole.substr(0, first_end + 9)), "--target", kTarget});
  EXPECT_THAT(compiled, succeeds());
  EXPECT_THAT(compiled.err, HasSubstr("its last 9 bytes"));
}

TEST_F(Inputs, DamageToACaptureNeverGivesOtherCode) {
  const std::string whole = archive_header() + objects + pipelines;
  std::mt19937 random(1);
  size_t problems = 0;
  for (int round = 0; round < 500; ++round) {
    std::string bytes = whole;
    bytes[12 + random() % (bytes.size() - 12)] ^= static_cast<char>(1U << random() % 8);
    const client::Inputs inputs = client::expand_paths({files.write("bad.foz", bytes)}).value();
    for (const client::Input& input : inputs.list) {
      problems += !input.problem.ok();
      if (input.problem.ok()) ASSERT_THAT(input.read().value(), testing::AnyOf(compute, fragment));
    }
  }
  EXPECT_GT(problems, 300);
}

TEST_F(Inputs, AManifestGivesEveryVariant) {
  files.write("game/shaders/scale.spv", compute);
  files.write("game/shaders/post/paint.spv", fragment);
  const std::string text = R"(
    targets = ["mali-g610"]
    options.max_registers = 32

    [[shader]]
    path = "shaders/scale.spv"
    constants = { 3 = [5, 6], 4 = true }
    variant = [{ name = "fast" }, { name = "plain", constants.3 = 9, options.maxRegisters = 0 }]

    [[shader]]
    path = "shaders/post"
    state.samples = 4)";
  const std::string path =
      files.write("game/kiln.toml", "\xef\xbb\xbf" + absl::StrReplaceAll(text, {{"\n", "\r\n"}}));
  const ProgramResult compiled = compile({path, "--out", files / "out"});
  ASSERT_THAT(compiled, succeeds());
  EXPECT_THAT(column(compiled, "key"),
              ElementsAre(key_of(compute, {"--spec=3=5", "--spec=4=1", "--max-registers=32"}),
                          key_of(compute, {"--spec=3=6", "--spec=4=1", "--max-registers=32"}),
                          key_of(compute, {"--spec=3=9", "--spec=4=1"}),
                          key_of(fragment, {"--samples=4", "--max-registers=32"})));
  EXPECT_EQ(column(compiled, "output").at(0),
            files / "out/scale.spv.fast,3=5.main.compute.mali-g610.o");
  EXPECT_EQ(column(compile({path, "--samples=2"}), "key").back(),
            key_of(fragment, {"--samples=2", "--max-registers=32"}));
  EXPECT_THAT(column(compile({path, "--target", "mali-g57"}), "target"), Each("mali-g57"));
  EXPECT_THAT(json_lines(daemon.kiln({"publish", "1", path, "--json"})).at(0)["binaries"], 4);
}

TEST(Variants, ThatFollowEachOtherOnAWorkerGetTheirOwnCode) {
  const TempDir files;
  files.write("a.spvasm", numbered_shader(1));
  const auto code_of = [&](const std::string& values) {
    const std::string path = files.write(
        "kiln.toml", "shader = [{ path = 'a.spvasm', constants.3 = [" + values + "] }]");
    const Daemon daemon({.flags = {"--workers", "1"}});
    return column(daemon.kiln({"compile", path, "--target", "mali-g610", "--json"}), "sha256");
  };
  const auto forward = code_of("5, 7");
  ASSERT_THAT(forward, SizeIs(2));
  EXPECT_NE(forward[0], forward[1]);
  EXPECT_THAT(code_of("7, 5"), ElementsAre(forward[1], forward[0]));
}

TEST_F(Inputs, VariantsNeverShareAFile) {
  files.write("in/a.spv", compute);
  const std::string path = files.write(
      "kiln.toml", "shader = [{ path = 'in' }, { path = 'in/a.spv', constants.3 = 9 }]");
  EXPECT_THAT(compile({path, "--target", kTarget, "--out", files / "out"}),
              fails_with("two variants would share this file"));
}

TEST_F(Inputs, AManifestsPathsFollowLinks) {
  files.write("game/a.spv", compute);
  files.write("game/lists/kiln.toml", "shader = [{ path = '../a.spv' }]");
  fs::create_directory_symlink(files / "game/lists", files / "link");
  EXPECT_THAT(compile({files / "link/kiln.toml", "--target", kTarget}), succeeds());
}

TEST_F(Inputs, ABadManifestNamesItsLine) {
  files.write("a.spv", compute);
  files.write("game.foz", archive_header() + objects + pipelines);
  for (int i = 0; i < 16; ++i) files.write(absl::StrCat("folder/", i, ".spv"), compute);
  const std::string shader = "[[shader]]\npath = 'a.spv'\n";
  const std::string many = "[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]";
  const std::pair<std::string, std::string> cases[] = {
      {shader + "entyr = 'main'", "line 3: the key 'entyr'"},
      {shader + "stage = 'pixel'", "line 3: there is no stage 'pixel'"},
      {shader + "state = { sample = 4 }", "line 3: not a pipeline state"},
      {shader + "constants.x = 1", "line 3: a constant's id"},
      {shader + "constants.1 = []", "line 3: the list of values is empty"},
      {shader + "state.samples = 3", "a.spv: invalid: mali-g610: samples"},
      {shader + shader, "line 3: 'a.spv' is listed twice"},
      {shader + absl::StrFormat("constants = {1=%1$s,2=%1$s,3=%1$s,4=%1$s,5=%1$s}", many),
       "over 1000000 variants"},
      {"[[shader]]\npath = 'folder'\n" +
           absl::StrFormat("constants = {1=%1$s,2=%1$s,3=%1$s,4=%1$s}", many),
       "over 1000000 variants"},
      {absl::StrJoin(std::vector<std::string>(200'000, "a"), ".") + "=1", "line 1: a key has over"},
      {"[[shader]]\npath = 'game.foz'\nentry = 'mian'", "no pipeline has such an entry point"},
      {"[shader]\npath = 'a.spv'", "in double brackets"},
      {"[[shader]]\npath = a.spv", "line 2"},
      {"[[shader]]", "needs a 'path'"},
      {"", "no [[shader]]"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(compile({files.write("bad.toml", text), "--target", kTarget}), fails_with(cause));
  }
  EXPECT_THAT(compile({files.write("bare.toml", shader)}), fails_with("--target is required"));
}

TEST_F(Inputs, ACMakeBuildCompilesWhatChanged) {
  files.write("a game/CMakeLists.txt", absl::StrCat(R"(
    cmake_minimum_required(VERSION 3.21)
    project(game NONE)
    include(")",
                                                    KILN_SHADERS_MODULE, R"(")
    kiln_add_shaders(shaders SOURCES paint.frag scale.spv TARGETS mali-g610 mali-g57 FLAGS --spec 3=5))"));
  files.write("a game/scale.spv", compute);
  files.write(
      "a game/paint.frag",
      "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"body.h\"\n");
  const std::string body =
      "layout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }\n";
  files.write("a game/body.h", body);
  const Environment environment = {{"KILN_SERVER", daemon.address()}};
  ASSERT_THAT(run_program({KILN_CMAKE, "-GNinja", "-S", files / "a game", "-B", files / "build",
                           "-DKILN_PROGRAM=" + built_program("kiln").string()}),
              succeeds());
  const auto build = [&] {
    return run_program({KILN_CMAKE, "--build", files / "build"}, environment);
  };

  EXPECT_THAT(build().out, HasSubstr("4 compiled"));
  const fs::path unchanged = files / "build/shaders/scale.spv.main.compute.mali-g57.o";
  const fs::file_time_type written = fs::last_write_time(unchanged);
  files.write("a game/body.h", absl::StrReplaceAll(body, {{"(1)", "(2)"}}));
  EXPECT_THAT(build().out, HasSubstr("2 compiled, 2 cached"));
  EXPECT_EQ(fs::last_write_time(unchanged), written);
  files.write("a game/scale.spv", "junk");
  EXPECT_NE(build().exit_code, 0);
}

}  // namespace
}  // namespace kiln::test
