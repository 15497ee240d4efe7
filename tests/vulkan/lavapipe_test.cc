// The layer and kiln-replay, through the system's loader, on its lavapipe.

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include <list>

#include "tests/support/glsl.h"
#include "tests/support/program.h"
#include "tests/vulkan/captures.h"
#include "vulkan/layer/names.h"

namespace kiln::vulkan {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const fs::path kReplay = KILN_REPLAY;

std::string vertex_shader() {
  return test::compile_glsl(Stage::kVertex, R"(#version 450
      void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); })");
}

std::string fragment_shader() {
  return test::compile_glsl(Stage::kFragment, R"(#version 450
      layout(binding = 0) uniform sampler2D picture;
      layout(location = 0) out vec4 colour;
      void main() { colour = texture(picture, gl_FragCoord.xy); })");
}

// Relative to the folder.
std::set<fs::path> files_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    if (entry.is_regular_file()) files.insert(entry.path().lexically_relative(folder));
  }
  return files;
}

class Lavapipe : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path manifests = "/usr/share/vulkan/icd.d";
    for (const fs::path& file : files_in(manifests)) {
      if (file.native().starts_with("lvp_")) driver_ += (manifests / file).native() + ":";
    }
    if (driver_.empty()) GTEST_SKIP() << "lavapipe is not installed";
  }

  test::Environment environment(const char* cache) const {
    return {{"VK_ICD_FILENAMES", driver_},
            {"MESA_SHADER_CACHE_DISABLE", "false"},
            {"MESA_DISK_CACHE_MULTI_FILE", "1"},
            {"MESA_SHADER_CACHE_DIR", folder_ / cache},
            // The sample frees nothing, and Mesa is not built with the sanitizer.
            {"ASAN_OPTIONS", "detect_leaks=0"}};
  }

  test::Environment capturing(const char* cache, const fs::path& captures) const {
    test::Environment variables = environment(cache);
    variables["VK_INSTANCE_LAYERS"] = kLayerName;
    variables["VK_ADD_LAYER_PATH"] = kReplay.parent_path() / kLayerFolder;
    variables[kCaptureFolderVariable] = captures;
    return variables;
  }

  std::vector<std::string> game() const {
    return {KILN_APPLICATION, folder_.write("vertex.spv", vertex_shader()),
            folder_.write("fragment.spv", fragment_shader()),
            folder_.write("compute.spv", test::compile_glsl(Stage::kCompute, R"(#version 450
                layout(binding = 0) writeonly uniform image2D picture;
                void main() { imageStore(picture, ivec2(0), vec4(1)); })"))};
  }

  fs::path only_capture(const char* captures) const {
    const std::set<fs::path> files = files_in(folder_ / captures);
    EXPECT_EQ(files.size(), 1);
    return files.empty() ? "" : folder_ / captures / *files.begin();
  }

  test::TempDir folder_;
  std::string driver_;
};

TEST_F(Lavapipe, AReplayCompilesWhatTheGameDid) {
  const test::ProgramResult played =
      test::run_program(game(), capturing("own", folder_ / "captures"));
  ASSERT_EQ(played.out, "done\n") << played.err;
  const fs::path capture = only_capture("captures");
  // The library, four states of the draw, and the dispatch.
  const std::vector<CapturedPipeline> pipelines = split_files({capture});
  ASSERT_EQ(pipelines.size(), 6);
  const std::string& description = pipelines[0].pipeline.value().description;
  EXPECT_EQ(executable_of(description), fs::path(KILN_APPLICATION).filename());
  EXPECT_THAT(description, HasSubstr(R"("engineName":"Engine")"));
  EXPECT_THAT(description,
              HasSubstr(R"(["dynamicRendering","graphicsPipelineLibrary","robustBufferAccess"])"));

  const test::ProgramResult replayed = test::run_program({kReplay, capture}, environment("farm"));
  EXPECT_THAT(replayed.out, testing::StartsWith("6 created, ")) << replayed.err;
  EXPECT_GE(files_in(folder_ / "own").size(), 6);
  EXPECT_THAT(files_in(folder_ / "farm"), testing::IsSupersetOf(files_in(folder_ / "own")));
}

TEST_F(Lavapipe, GamesThatLeaveAbruptlyEachLeaveACapture) {
  std::vector<std::string> command = game();
  command.emplace_back("abrupt");
  std::list<test::Process> games;
  for (int i = 0; i < 3; ++i) games.emplace_back(command, capturing("own", folder_ / "captures"));
  for (test::Process& process : games) EXPECT_EQ(process.wait().exit_code, 0);
  const std::set<fs::path> files = files_in(folder_ / "captures");
  EXPECT_EQ(files.size(), 3);
  for (const fs::path& file : files)
    EXPECT_EQ(split_files({folder_ / "captures" / file}).size(), 6);
}

TEST_F(Lavapipe, AProgramsArgumentsAreNoPartOfItsName) {
  std::vector<std::string> command = game();
  command.front() = fs::canonical(command.front());
  command.insert(command.begin(),
                 {"/bin/bash", "-c", R"(exec -a "$0 --data=/a/private" "$0" "$@")"});
  command.emplace_back("abrupt");
  ASSERT_EQ(test::run_program(command, capturing("own", folder_ / "captures")).exit_code, 0);
  EXPECT_EQ(
      executable_of(split_files({only_capture("captures")}).at(0).pipeline.value().description),
      fs::path(KILN_APPLICATION).filename());
}

TEST_F(Lavapipe, AGameRunsOnWhenItCannotBeRecorded) {
  std::vector<std::string> command = game();
  command.emplace_back("abrupt");
  const test::ProgramResult blocked =
      test::run_program(command, capturing("own", folder_.write("file", "")));
  EXPECT_EQ(blocked.out, "done\n");
  EXPECT_THAT(blocked.err, HasSubstr("kiln: recording stops"));

  test::Environment variables = capturing("own", folder_ / "captures");
  variables["MESA_SHADER_CACHE_DISABLE"] = "true";
  command.back() = "full";
  const test::ProgramResult full = test::run_program(command, variables);
  EXPECT_EQ(full.exit_code, 0);
  EXPECT_THAT(full.err, HasSubstr("File too large"));
  EXPECT_EQ(FozArchive::open(only_capture("captures")).value().lost_bytes(), 0);
}

// The words of a module, with its first capability replaced.
std::string with_capability(std::string code, uint32_t capability) {
  std::memcpy(&code[6 * sizeof capability], &capability, sizeof capability);
  return code;
}

TEST_F(Lavapipe, GivesEachPipelineItsVerdict) {
  const std::string vertex = vertex_shader();
  Capture capture;
  capture.add_basics(vertex, fragment_shader());
  capture.add_module(0x10, with_capability(vertex, 5251));
  capture.add_module(0x11, with_capability(vertex, 65000));
  capture.add_module(0x12, vertex.substr(0, 24));
  capture.add("pipelineLayouts", 0x13,
              Json::parse(R"({"pushConstantRanges": [{"stageFlags": 1, "size": 65536}]})"));
  const std::tuple<const char*, const char*, const char*, const char*> cases[] = {
      {"/subpass", "0", "created", ""},
      {"/multisampleState/rasterizationSamples", "64", "unsupported", "64 samples"},
      {"/rasterizationState/polygonMode", "1000153000", "unsupported", "VK_NV_fill_rectangle"},
      {"/vertexInputState/attributes/0", R"({"format": 131})", "unsupported", "format 131"},
      {"/vertexInputState/bindings/0", R"({"binding": 999})", "unsupported",
       "maxVertexInputBindings"},
      {"/layout", R"("0000000000000013")", "unsupported", "maxPushConstantsSize"},
      {"/stages/0/module", R"("0000000000000010")", "unsupported",
       "VK_NV_geometry_shader_passthrough"},
      {"/stages/0/module", R"("0000000000000011")", "unknown-state", "capability 65000"},
      {"/rasterizationState/sparkle", "1", "unknown-state", "sparkle"},
      {"/stages/0/module", R"("0000000000000012")", "invalid", "within an instruction"},
      {"/stages/0/name", R"("other")", "invalid", "entry point"},
      {"/subpass", "1", "invalid", "lacks its subpass"},
      {"/layout", R"("0000000000000000")", "invalid", "no layout"},
      {"/rasterizationState/cullMode", "2", "created", ""},
  };
  uint64_t number = 0x100;
  for (const auto& [pointer, value, verdict, message] : cases)
    capture.add("graphicsPipelines", number++, with(graphics_pipeline(), pointer, value));

  const test::ProgramResult result = test::run_program(
      {kReplay, "--json", folder_.write("game.foz", capture.bytes)}, environment("farm"));
  EXPECT_EQ(result.exit_code, 1);
  const std::vector<std::string> lines = absl::StrSplit(result.out, '\n', absl::SkipEmpty());
  ASSERT_EQ(lines.size(), std::size(cases)) << result.out << result.err;
  for (size_t i = 0; const auto& [pointer, value, verdict, message] : cases) {
    const Json line = Json::parse(lines[i++]);
    EXPECT_EQ(line["verdict"], verdict) << pointer << " " << line;
    EXPECT_THAT(line["message"].get<std::string>(), HasSubstr(message));
  }
  // With no recorded draw, it makes up a texture that suits the shader.
  EXPECT_GE(files_in(folder_ / "farm").size(), 3);
}

}  // namespace
}  // namespace kiln::vulkan
