// Programs that come from a synced release, with no daemon and nothing in the kernel cache.

#include "tests/client/opencl/driver_testing.h"
#include "tests/support/daemon_output.h"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kSource = R"(
    #include "base.h"
    kernel void other() {}
    kernel void k(global int* out) { out[get_global_id(0)] = BASE + STEP * get_local_id(0); })";

class Releases : public Driver {
 protected:
  Releases() {
    setenv("KILN_TITLE", "game", 1);
    folder.write("farm/base.h", "#define BASE 100\n");
  }
  ~Releases() override { unsetenv("KILN_TITLE"); }

  void kiln(const Arguments& arguments) const {
    const ProgramResult result = farm.kiln(arguments);
    if (result.exit_code != 0) throw std::runtime_error(result.err);
  }
  void publish_and_sync(const std::string& path, const std::string& options = "") const {
    kiln({"publish", "1", path, "--target=opencl", "--channel=stable", "--cl-options", options});
    kiln({"trust", folder.write("keys", farm.kiln({"keys"}).out)});
    kiln({"sync", "--target=opencl"});
  }
  // Hits, then misses.
  std::vector<int> reported() const {
    kiln({"sync", "--target=opencl"});
    const nlohmann::json counts = json_lines(farm.kiln({"stats", "--json"})).at(0)["devices"].at(0);
    return {counts.at("hits"), counts.at("misses")};
  }
  std::string with_header(const std::string& text) const {
    return " -I " + fs::path(folder.write("game/base.h", text)).parent_path().string();
  }

  // The driver is not told of it.
  Daemon farm;
};

TEST_F(Releases, SourceMatchesWhereverItLiesAndHoweverItsOptionsAreSpelt) {
  publish_and_sync(folder.write("farm/k.cl", kSource), "-DSTEP=0 -cl-mad-enable");
  const std::string options =
      "-cl-mad-enable  -D STEP=0 -cl-kernel-arg-info" + with_header("#define BASE 100\n");
  const cl_program program = built(from_source(kSource), options.c_str());
  EXPECT_THAT(reported(), ElementsAre(2, 0));
  EXPECT_THAT(run(program, 4), ElementsAre(100, 100, 100, 100));
  EXPECT_EQ(query_text(clGetKernelArgInfo, kernel_of(program), 0, CL_KERNEL_ARG_NAME), "out");
  EXPECT_THAT(run(built(from_binary(binary_of(program))), 1), ElementsAre(100));
}

TEST_F(Releases, OtherSourceHeadersOrOptionsDoNotMatch) {
  publish_and_sync(folder.write("farm/k.cl", kSource), "-DSTEP=0");
  const auto builds = [&](const std::string& source, const std::string& options) {
    return clBuildProgram(from_source(source), 0, nullptr, options.c_str(), nullptr, nullptr) ==
           CL_SUCCESS;
  };
  const std::string include = with_header("#define BASE 100\n");
  EXPECT_TRUE(builds(kSource, "-DSTEP=0" + include));
  EXPECT_FALSE(builds(kSource + std::string(" "), "-DSTEP=0" + include));
  EXPECT_FALSE(builds(kSource, "-DSTEP=1" + include));
  EXPECT_FALSE(builds(kSource, "-DSTEP=0 -cl-fast-relaxed-math" + include));
  EXPECT_FALSE(builds(kSource, "-DSTEP=0" + with_header("#define BASE 101\n")));
  EXPECT_THAT(reported(), ElementsAre(2, 4));
}

TEST_F(Releases, ASizeThatWasNotPublishedRunsTheGeneralBinaryAndStartsNoDaemon) {
  folder.write("farm/k.cl", kSource);
  publish_and_sync(folder.write("farm/kiln.toml", R"(
      [[shader]]
      path = "k.cl"
      variant = [{name = "any"}, {name = "pairs", entry = "k", state.workgroup_size = [2, 1, 1]}])"),
                   "-DSTEP=1");
  const std::string options = "-DSTEP=1" + with_header("#define BASE 100\n");
  const cl_kernel kernel = kernel_of(built(from_source(kSource), options.c_str()));
  unsetenv("KILN_SERVER");
  constexpr size_t kItems = 1U << 15;
  const cl_mem results = new_buffer(kItems * sizeof(int));
  set_arguments(kernel, results);

  check(launch(kernel, {kItems}, {2}));
  EXPECT_EQ(read<int>(results).back(), 101);
  EXPECT_THAT(reported(), ElementsAre(3, 0));
  check(launch(kernel, {kItems}, {8}));
  EXPECT_EQ(read<int>(results).back(), 107);
  EXPECT_THAT(reported(), ElementsAre(3, 1));
  EXPECT_THAT(cache_entries(), testing::IsEmpty());
}

TEST_F(Releases, IlMatchesWithItsConstants) {
  const cl_program program = from_il("Physical64");
  publish_and_sync(
      folder.write("kiln.toml", "[[shader]]\npath = 'k.spv'\nconstants = { 3 = [7, 8] }"));
  const auto build_with = [&](int number) {
    check(clSetProgramSpecializationConstant(program, 3, sizeof number, &number));
    return clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  };
  EXPECT_EQ(build_with(9), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(program), HasSubstr("no kernel is stored"));
  ASSERT_EQ(build_with(8), CL_SUCCESS);
  EXPECT_THAT(run(program, 1), Each(8));
}

}  // namespace
}  // namespace kiln::test
