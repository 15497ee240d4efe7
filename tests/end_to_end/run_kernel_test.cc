// `kiln run` on kernels, against a real daemon.

#include <gmock/gmock.h>

#include "client/cli/run/picture.h"
#include "tests/support/daemon.h"

namespace kiln::test {
namespace {

using testing::HasSubstr;

constexpr const char* kScale = R"(
  kernel void scale(global int* values, int factor) { values[get_global_id(0)] *= factor; })";

constexpr const char* kSizes = R"(
  kernel void sizes() {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
    printf("%lux%lu in %lux%lu", get_global_size(0), get_global_size(1), get_local_size(0),
           get_local_size(1));
  })";

template <typename T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

class RunKernelTest : public testing::Test {
 protected:
  ProgramResult run(const std::string& source, Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {"run", files.write("k.cl", source), "--target", "opencl", "--out", out});
    return daemon.kiln(arguments);
  }

  std::string output_of(const std::string& source, const Arguments& arguments) const {
    const ProgramResult result = run(source, arguments);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  const Daemon daemon;
  const TempDir files;
  const std::filesystem::path out = files / "out";
  const std::string values = files.write("a:b.bin", bytes_of({1, 2, 3, 4}));
};

TEST_F(RunKernelTest, EachRepeatStartsFromTheFiles) {
  EXPECT_THAT(output_of(kScale, {"--arg", "file:" + values, "--arg", "int:-3", "--global", "3",
                                 "--repeat", "2"}),
              testing::MatchesRegex("best_ms=[0-9]+\\.[0-9]+\n"));
  EXPECT_EQ(read_file(out / "0.0.bin"), bytes_of({-3, -6, -9, 4}));
}

TEST_F(RunKernelTest, TakesBuffersAndGroupsAsForAShader) {
  output_of(kScale, {"--arg", "int:5", "--buffer", "0.0=" + values, "--groups", "2,1,1"});
  EXPECT_EQ(read_file(out / "0.0.bin"), bytes_of({5, 10, 3, 4}));
}

TEST_F(RunKernelTest, TakesEveryKindOfArgument) {
  const std::string source = R"(
    typedef struct { int a, b, c, d; } Four;
    kernel void k(uchar small, global float* out, float3 vector, local float* shared, Four four,
                  constant int* table, double wide, global int* null) {
      int i = get_local_id(0);
      shared[i] = i == 0 ? small + vector.z : four.d * table[1] + (float)wide;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[i] = null ? 0 : shared[1 - i];
    })";
  output_of(source, {"--arg", "uchar:200", "--arg", "zeros:12", "--arg", "float3:1,2,0.5", "--arg",
                     "local:8", "--arg", "file:" + values, "--arg", "file:" + values, "--arg",
                     "double:0.25", "--arg", "zeros:0", "--local", "2"});
  EXPECT_EQ(read_file(out / "0.1.bin"), bytes_of({8.25F, 200.5F, 0.F}));
  EXPECT_EQ(read_file(out / "0.5.bin"), read_file(values));
}

TEST_F(RunKernelTest, ReadsAndWritesImages) {
  const std::string source = R"(
    kernel void k(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
      write_imagef(to, (int2)(0, 0), read_imagef(from, sampler, (float2)(7.5f, 0.5f)).wzyx);
    })";
  cli::Picture picture({.width = 1, .height = 1});
  picture.pixels = {std::byte{1}, std::byte{2}, std::byte{3}, std::byte{4}};
  const std::string png = files.write("in.png", encode_png(picture));
  // CLK_ADDRESS_CLAMP_TO_EDGE and CLK_FILTER_NEAREST.
  output_of(source, {"--image", "0.0=" + png, "--arg", "sampler:18", "--image", "0.2=" + png});
  std::ranges::reverse(picture.pixels);
  EXPECT_EQ(cli::decode_png(read_file(out / "0.2.png")).pixels, picture.pixels);
  EXPECT_THAT(run(source, {"--arg", "sampler:18"}).err, HasSubstr("add --image 0."));
}

TEST_F(RunKernelTest, DividesTheRangeAndPrints) {
  EXPECT_EQ(output_of(kSizes, {}), "1x1 in 1x1");
  EXPECT_EQ(output_of(kSizes, {"--global", "1000,6"}), "1000x6 in 125x1");
  EXPECT_EQ(output_of(kSizes, {"--global", "8,6", "--local", "4,2"}), "8x6 in 4x2");
  EXPECT_THAT(output_of(kSizes, {"--groups", "3,5,1", "--local", "4,2", "--repeat", "2"}),
              testing::StartsWith("12x10 in 4x2\nbest_ms="));
  const std::string sized = "__attribute__((reqd_work_group_size(2, 3, 1)))" + std::string(kSizes);
  EXPECT_EQ(output_of(sized, {"--groups", "2,2,1"}), "4x6 in 2x3");
}

TEST_F(RunKernelTest, SurvivesAShortBuffer) {
  output_of(kScale, {"--arg", "file:" + values, "--arg", "int:2", "--global", "16777216"});
  EXPECT_EQ(read_file(out / "0.0.bin"), bytes_of({2, 4, 6, 8}));
}

TEST_F(RunKernelTest, ExplainsMistakes) {
  const std::vector<std::pair<Arguments, std::string>> mistakes = {
      {{}, "nothing is given for argument 0, which is a buffer"},
      {{"--arg", "long:1"}, "--arg 'long:1' does not fit argument 0, which is a buffer"},
      {{"--arg", "zeros:4", "--arg", "short:1"}, "argument 1, which is a value of 4 bytes"},
      {{"--arg", "zeros:4", "--arg", "int:1", "--arg", "local:4"}, "none takes --arg 'local:4'"},
      {{"--arg", "zeros:4", "--arg", "int:1", "--buffer", "0.2=" + values}, "has 2 arguments"},
      {{"--arg", "zeros:4", "--arg", "int:1", "--global", "5", "--local", "2"}, "not a multiple"},
      {{"--arg", "int5:1"}, "is not file:FILE"},
      {{"--arg", "int2:1"}, "has 1 numbers, and needs 2"},
      {{"--arg", "char:256"}, "'256' is no char"},
      {{"--arg", "zeros:-1"}, "needs a whole number"},
      {{"--arg", "file:absent"}, "absent: "},
      {{"--global", "1,1,1,1"}, "X[,Y[,Z]]"},
      {{"--local", "0"}, "X[,Y[,Z]]"},
      {{"--local", "100,100"}, "from 1 to 4096"},
      {{"--push", values}, "a kernel takes neither"}};
  for (const auto& [arguments, explanation] : mistakes) {
    const ProgramResult result = run(kScale, arguments);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.err, HasSubstr(explanation));
  }
  EXPECT_THAT(
      daemon.kiln({"run", values, "--target", "llvmpipe", "--local", "2", "--out", out}).err,
      HasSubstr("need an opencl target"));
  EXPECT_FALSE(exists(out));
}

}  // namespace
}  // namespace kiln::test
