// Building programs, with the daemon and without.

#include <csignal>

#include "client/opencl/binary.h"
#include "tests/client/opencl/driver_testing.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kSeven = "kernel void k(global int* out) { *out = 7; }";

class Programs : public DriverWithDaemon {
 protected:
  static cl_int build(cl_program program, const char* options = "") {
    return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
  }

  cl_program compiled(const std::string& source) {
    const cl_program program = from_source(source);
    cl_program header = from_source("int half_of(int n);");
    const char* name = "maths/half.h";
    check(clCompileProgram(program, 0, nullptr, "", 1, &header, &name, nullptr, nullptr));
    return program;
  }

  cl_program linked(const std::vector<cl_program>& inputs, const char* options = "") {
    return keep(create(clLinkProgram, context, 0, nullptr, options, inputs.size(), inputs.data(),
                       nullptr, nullptr),
                clReleaseProgram);
  }
};

TEST_F(Programs, ACompileErrorIsInTheLogWithItsLine) {
  const cl_program program = from_source("kernel void k() {\n\n  missing = 1;\n}");
  EXPECT_EQ(build(program), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(program), testing::ContainsRegex(":3:.*missing"));
  EXPECT_EQ(query<cl_int>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS),
            CL_BUILD_ERROR);
  EXPECT_THAT(cache_entries(), testing::IsEmpty());
}

TEST_F(Programs, OneThatWasBuiltBeforeNeedsNoDaemon) {
  built(from_source(kSeven));
  stop_daemon();
  EXPECT_THAT(run(built(from_source(kSeven)), 1), ElementsAre(7));

  const cl_program other = from_source(kSeven);
  EXPECT_EQ(build(other, "-DOTHER"), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(other), HasSubstr("kilnd.sock"));
  EXPECT_THAT(log_of(other), HasSubstr("no kernel is stored"));
}

TEST_F(Programs, ADamagedCacheEntryIsFetchedAgain) {
  built(from_source(kSeven));
  const std::filesystem::path entry = cache_entries().at(0);
  const std::string whole = read_file(entry);
  write_file(entry, whole.substr(0, whole.size() / 2));
  EXPECT_THAT(run(built(from_source(kSeven)), 1), ElementsAre(7));
  EXPECT_EQ(read_file(entry), whole);
}

TEST_F(Programs, AChangedHeaderIsNoticed) {
  const std::string options = "-I " + folder.path().string();
  for (const int number : {1, 2}) {
    folder.write("number.h", "#define NUMBER " + std::to_string(number));
    const cl_program program =
        from_source("#include <number.h>\nkernel void k(global int* out) { *out = NUMBER; }");
    EXPECT_THAT(run(built(program, options.c_str()), 1), ElementsAre(number));
  }
}

TEST_F(Programs, BuildInAHostThatIgnoresItsChildren) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  const cl_int code = build(from_source(kSeven));
  std::signal(SIGCHLD, before);
  EXPECT_EQ(code, CL_SUCCESS);
}

TEST_F(Programs, ABinaryNeedsNeitherDaemonNorCache) {
  const std::string binary = binary_of(built(from_source(kSeven)));
  stop_daemon();
  std::filesystem::remove_all(cache_folder());
  const cl_program program = built(from_binary(binary));
  EXPECT_THAT(run(program, 1), ElementsAre(7));
  EXPECT_EQ(binary_of(program), binary);
  EXPECT_EQ(build(from_binary(binary), "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
}

TEST_F(Programs, ADamagedOrCutBinaryIsRefused) {
  const std::string whole = binary_of(built(from_source(kSeven)));
  for (size_t at = 1; at < whole.size(); at += 7) {
    std::string damaged = whole;
    damaged[at] ^= 1;
    for (const std::string& binary : {damaged, whole.substr(0, at)}) {
      const size_t size = binary.size();
      const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
      cl_int status = CL_SUCCESS;
      ASSERT_EQ(code_of(clCreateProgramWithBinary, context, 1, &device, &size, &bytes, &status),
                CL_INVALID_BINARY);
      ASSERT_EQ(status, CL_INVALID_BINARY);
    }
  }
}

TEST_F(Programs, ABinaryForAnotherCpuOrRuntimeIsBuiltAgain) {
  const opencl::Binary ours = opencl::Binary::parse(binary_of(built(from_source(kSeven)))).value();
  opencl::Binary other_cpu = ours;
  other_cpu.recipe.target = "opencl-elsewhere";
  opencl::Binary other_runtime = ours;
  other_runtime.kernels.at(0).binary = "code that this runtime cannot load";
  for (const opencl::Binary& binary : {other_cpu, other_runtime}) {
    const cl_program program = built(from_binary(binary.serialise()));
    EXPECT_THAT(run(program, 1), ElementsAre(7));
    EXPECT_EQ(opencl::Binary::parse(binary_of(program)).value().recipe.target, ours.recipe.target);
  }
}

TEST_F(Programs, CompileAndLinkThroughALibrary) {
  const cl_program user =
      compiled("#include <maths/half.h>\nkernel void k(global int* out) { *out = half_of(14); }");
  const cl_program library =
      linked({compiled("int half_of(int n) { return n / 2; }")}, "-create-library");
  EXPECT_EQ(query<cl_uint>(clGetProgramBuildInfo, library, device, CL_PROGRAM_BINARY_TYPE),
            CL_PROGRAM_BINARY_TYPE_LIBRARY);
  EXPECT_THAT(run(linked({user, from_binary(binary_of(library))}), 1), ElementsAre(7));

  cl_int code = CL_SUCCESS;
  const cl_program alone =
      clLinkProgram(context, 0, nullptr, "", 1, &user, nullptr, nullptr, &code);
  EXPECT_EQ(code, CL_LINK_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(keep(alone, clReleaseProgram)), HasSubstr("half_of"));
}

TEST_F(Programs, IlTakesSpecialisationConstantsIntoEveryBuildOfIt) {
  EXPECT_THAT(run(built(from_il("Physical64")), 1), ElementsAre(7));
  const cl_program program = from_il("Physical64");
  const int number = 9;
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 4, 4, &number), CL_INVALID_SPEC_ID);
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 3, 2, &number), CL_INVALID_VALUE);
  check(clSetProgramSpecializationConstant(program, 3, 4, &number));
  EXPECT_THAT(run(built(program), 1), ElementsAre(9));
  // This many work-items get code of their own.
  EXPECT_EQ(run(built(from_binary(binary_of(program))), 1U << 16).front(), 9);
}

TEST_F(Programs, IlWithNarrowAddressesIsRefused) {
  const cl_program program = from_il("Physical32");
  EXPECT_EQ(build(program), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(log_of(program), HasSubstr("32-bit addresses"));
}

}  // namespace
}  // namespace kiln::test
