// `kiln run`, against a real daemon.

#include <gmock/gmock.h>

#include <cstring>

#include "client/cli/run/picture.h"
#include "compiler_core/exec/cpu_isa.h"
#include "tests/support/daemon.h"
#include "tests/support/glsl.h"
#include "tests/support/test_data.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Rgba = std::array<uint8_t, 4>;

constexpr const char* kAffine = R"(#version 450
  layout(local_size_x = 2) in;
  layout(constant_id = 7) const uint factor = 2;
  layout(push_constant) uniform Push { uint unused, offset; };
  layout(set = 1, binding = 2) buffer Data { uint values[]; };
  layout(set = 0, binding = 5) buffer Idle { uint idle; };
  void main() { values[gl_GlobalInvocationID.x] = values[gl_GlobalInvocationID.x] * factor + offset; })";

constexpr const char* kInvert = R"(#version 450
  layout(local_size_x = 2) in;
  layout(binding = 0) uniform sampler2D source;
  layout(binding = 1, rgba8) uniform image2D target;
  void main() {
    ivec2 place = ivec2(gl_GlobalInvocationID.xy);
    imageStore(target, place, imageLoad(target, place) - texelFetch(source, place, 0));
  })";

constexpr const char* kGradient = R"(#version 450
  layout(location = 0) in vec2 uv;
  layout(location = 0) out vec3 colour;
  void main() {
    colour = vec3(floor(gl_FragCoord.xy) / 255, uv.x * 1.2 + dFdy(uv.y) * 67 / 255);
    if (gl_FragCoord.xy == vec2(1.5, 0.5)) discard;
  })";

std::string bytes_of(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

std::string png_row(const std::vector<Rgba>& pixels) {
  cli::Picture picture({.width = static_cast<uint32_t>(pixels.size()), .height = 1});
  std::memcpy(picture.pixels.data(), pixels.data(), picture.pixels.size());
  return encode_png(picture);
}

std::vector<Rgba> read_pixels(const std::filesystem::path& path) {
  const cli::Picture picture = cli::decode_png(read_file(path));
  std::vector<Rgba> pixels(picture.pixels.size() / sizeof(Rgba));
  std::memcpy(pixels.data(), picture.pixels.data(), picture.pixels.size());
  return pixels;
}

class RunTest : public testing::Test {
 protected:
  ProgramResult run(const std::string& module, Arguments arguments,
                    const std::string& target = "llvmpipe") const {
    arguments.insert(arguments.begin(), {"run", module, "--target", target, "--out", out});
    return daemon.kiln(arguments);
  }

  std::string error_of(const ProgramResult& result) const {
    EXPECT_THAT(result.exit_code, testing::AnyOf(1, 2));
    EXPECT_FALSE(exists(out));
    return result.err;
  }

  std::string module_of(Stage stage, std::string_view source,
                        const GlslOptions& options = {}) const {
    return files.write(std::string(name_of(stage)) + ".spv", compile_glsl(stage, source, options));
  }

  const Daemon daemon;
  const TempDir files;
  const std::filesystem::path out = files / "new folder" / "out";
  const std::string affine = files.write("affine.spv", compile_glsl(Stage::kCompute, kAffine));
  const std::string values = files.write("a=b.bin", bytes_of({1, 2, 3, 4, 5}));
  const std::string push = files.write("push", bytes_of({0, 100}));
};

TEST_F(RunTest, WritesEveryBufferAndCompilesOnce) {
  const Arguments arguments = {"--groups", "2,1,1", "--buffer", "1.2=" + values,
                               "--push",   push,    "--buffer", "9.9=" + files.write("odd", "abc"),
                               "--spec",   "7=10"};
  for (int i = 0; i < 2; ++i) {
    const ProgramResult result = run(affine, arguments);
    ASSERT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(result.out, "");
    EXPECT_EQ(read_file(out / "1.2.bin"), bytes_of({110, 120, 130, 140, 5}));
    EXPECT_EQ(read_file(out / "9.9.bin"), "abc");
  }
  EXPECT_THAT(daemon.kiln({"stats"}).out, testing::ContainsRegex("compiled +1\n"));
}

TEST_F(RunTest, EachRepeatStartsFromTheFiles) {
  const ProgramResult result =
      run(affine, {"--buffer", "1.2=" + values, "--push", push, "--repeat", "3"});
  EXPECT_THAT(result.out, testing::MatchesRegex("best_ms=[0-9]+\\.[0-9]+\n")) << result.err;
  EXPECT_EQ(read_file(out / "1.2.bin"), bytes_of({102, 104, 3, 4, 5}));
}

TEST_F(RunTest, SaysWhatTheShaderLacks) {
  EXPECT_THAT(error_of(run(affine, {"--push", push})), HasSubstr("--buffer 1.2=FILE"));
  EXPECT_THAT(error_of(run(affine, {"--buffer", "1.2=" + values})),
              HasSubstr("8 bytes of push constants: give --push"));
  EXPECT_THAT(error_of(run(affine, {"--push", files.write("short", "1234")})),
              HasSubstr("the --push file has 4"));
  EXPECT_THAT(error_of(run(module_of(Stage::kCompute, kInvert), {})),
              testing::ContainsRegex("--image 0\\.[01]=FILE"));
}

TEST_F(RunTest, ExplainsMistakesInFlags) {
  const std::vector<std::pair<Arguments, std::string>> mistakes = {
      {{"--groups", "2,1"}, "X,Y,Z"},
      {{"--groups", "1,-1,1"}, "X,Y,Z"},
      {{"--groups", "4294967296,1,1"}, "X,Y,Z"},
      {{"--buffer", values}, "is not SET.BINDING=FILE"},
      {{"--buffer", "1=" + values}, "is not SET.BINDING=FILE"},
      {{"--buffer", "1.2="}, "is not SET.BINDING=FILE"},
      {{"--buffer", "1.2=" + values, "--buffer", "1.2=" + push}, "1.2 is given twice"},
      {{"--buffer", "1.2=absent"}, "absent: "},
      {{"--push", "absent"}, "absent: "},
      {{"--image", "0.0=" + push}, "push: cannot be read as a PNG"},
      {{"--repeat", "often"}, "--repeat"},
      {{"--size", "0x4"}, "WxH"},
      {{"--size", "20000x4"}, "16384"},
      {{"--size", "4x4", "--groups", "1,1,1"}, "excludes"},
      {{"--size", "4x4"}, "no fragment entry point"},
      {{"--stage", "vertex"}, "run takes a compute shader"},
      {{"--entry", "other"}, "other"}};
  for (const auto& [arguments, message] : mistakes) {
    EXPECT_THAT(error_of(run(affine, arguments)), HasSubstr(message)) << arguments.back();
  }
}

TEST_F(RunTest, RefusesABinaryForAnotherCpu) {
  const std::string isa = host_supports(exec::CpuIsa::kAarch64) ? "x86-64-v3" : "aarch64";
  EXPECT_THAT(error_of(run(affine, {}, "llvmpipe-" + isa)),
              HasSubstr("affine.spv: the binary needs " + isa));
}

TEST_F(RunTest, RefusesWhatFilesAndAScreenCannotSupply) {
  const auto refusal_of = [&](const std::string& declaration, const std::string& value) {
    const std::string source =
        "#version 450\n" + declaration +
        "layout(location = 0) out vec4 colour; void main() { colour = " + value + "; }";
    return error_of(run(module_of(Stage::kFragment, source), {"--size", "2x2"}));
  };
  EXPECT_THAT(refusal_of("layout(location = 2) in vec4 normal;", "normal"),
              HasSubstr("location 2"));
  EXPECT_THAT(refusal_of("layout(binding = 1) uniform samplerCube sky;", "texture(sky, vec3(1))"),
              HasSubstr("0.1 is not a 2D image"));
  EXPECT_THAT(refusal_of("layout(binding = 1) uniform Block { vec4 v; } blocks[2];", "blocks[1].v"),
              HasSubstr("0.1 is an array"));
}

TEST_F(RunTest, ReadsImagesAndWritesThoseForStorage) {
  const ProgramResult result =
      run(module_of(Stage::kCompute, kInvert),
          {"--image", "0.0=" + files.write("source.png", png_row({{1, 2, 3, 4}, {50, 0, 250, 0}})),
           "--image",
           "0.1=" + files.write("target.png", png_row({{255, 255, 255, 255}, {60, 60, 60, 60}})),
           "--repeat", "2"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(read_pixels(out / "0.1.png"),
              ElementsAre(Rgba{254, 253, 252, 251}, Rgba{10, 60, 0, 60}));
  EXPECT_FALSE(exists(out / "0.0.png"));
}

// The size has odd sides, and more rows than one band.
TEST_F(RunTest, DrawsAFragmentShaderFromItsOwnOrigin) {
  std::vector<Rgba> downwards;
  for (uint8_t y = 0; y < 67; ++y) {
    downwards.insert(downwards.end(), {{0, y, 52, 255}, {1, y, 154, 255}, {2, y, 255, 255}});
  }
  downwards[1] = {};
  ASSERT_EQ(run(module_of(Stage::kFragment, kGradient), {"--size", "3x67"}).err, "");
  EXPECT_EQ(read_pixels(out / "color0.png"), downwards);

  const std::string open_gl = module_of(Stage::kFragment, kGradient, {.target_env = "opengl"});
  ASSERT_EQ(run(open_gl, {"--size", "3x67"}).err, "");
  EXPECT_EQ(read_pixels(out / "color0.png").back(), downwards[2]);
}

TEST_F(RunTest, AFragmentPastTheEdgeHasNoEffect) {
  const std::string counter = module_of(Stage::kFragment, R"(#version 450
    layout(binding = 0) buffer Count { uint count; };
    layout(location = 0) out vec4 colour;
    void main() { colour = vec4(atomicAdd(count, 1)); })");
  ASSERT_EQ(
      run(counter, {"--size", "5x3", "--buffer", "0.0=" + files.write("zero", bytes_of({0}))}).err,
      "");
  EXPECT_EQ(read_file(out / "0.0.bin"), bytes_of({15}));
}

TEST_F(RunTest, EveryExampleCompiles) {
  const std::filesystem::path examples =
      std::filesystem::path(KILN_SOURCE_DIR) / "examples/shaders";
  for (const std::filesystem::path& source : std::filesystem::directory_iterator(examples)) {
    const std::string module = files / "example.spv";
    ASSERT_EQ(run_program({"glslangValidator", "-V", source, "-o", module}).exit_code, 0) << source;
    EXPECT_THAT(daemon.kiln({"compile", module, "--target", "llvmpipe"}).out,
                HasSubstr("1 compiled"))
        << source;
  }
}

TEST_F(RunTest, PassesTheSharedCases) {
  const std::filesystem::path cases = shared_path("cases");
  KILN_SKIP_WITHOUT(cases);
  for (const char* target :
       {"llvmpipe", "mali-g610", "mali-g57", "mali-g52", "intel-hsw", "intel-skl", "intel-tgl"}) {
    Arguments command = daemon.kiln_command({"run", "--target", target});
    command.insert(command.begin(), {cases / "check", cases, "--"});
    const ProgramResult result = run_program(command);
    if (std::string_view(target) == "intel-hsw") {
      EXPECT_THAT(result.out, testing::MatchesRegex("FAIL switch-64-bit.*Int64.* 1 failed\n"));
    } else {
      EXPECT_EQ(result.exit_code, 0) << target << result.out << result.err;
    }
  }
}

TEST_F(RunTest, SimulatesAGpu) {
  const std::string gradient = module_of(Stage::kFragment, kGradient);
  ASSERT_EQ(run(gradient, {"--size", "3x67"}).err, "");
  const std::vector<Rgba> on_cpu = read_pixels(out / "color0.png");
  for (const char* target :
       {"mali-g52", "mali-g57", "mali-g610", "intel-hsw", "intel-skl", "intel-tgl"}) {
    ASSERT_EQ(run(affine, {"--buffer", "1.2=" + values, "--push", push}, target).err, "");
    EXPECT_EQ(read_file(out / "1.2.bin"), bytes_of({102, 104, 3, 4, 5})) << target;
    ASSERT_EQ(run(gradient, {"--size", "3x67"}, target).err, "");
    EXPECT_EQ(read_pixels(out / "color0.png"), on_cpu) << target;
  }
}

}  // namespace
}  // namespace kiln::test
