// What Clang sees, what it reports, and what its modules carry.

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include <algorithm>

#include "compiler_core/exec/opencl_features.h"
#include "compiler_core/spirv/instruction.h"
#include "tests/compiler_core/opencl_c/build_testing.h"
#include "tests/support/files.h"

namespace kiln::opencl_c {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kScale =
    "kernel void k(global float* a) { a[0] = a[0] > 0 ? a[1] * a[2] : 1; }";

void add_header(v1::Program& program, const std::string& path, const std::string& text) {
  v1::Program::File& header = *program.add_headers();
  header.set_path(path);
  header.set_text(text);
}

spirv::Module normal_form_of(const v1::Program& program) {
  return spirv::normalise(built(program).module).value();
}

TEST(Build, GivesTheFileLineAndColumnOfEachMessage) {
  v1::Program program = program_of({"#warning old\n#include \"inner/a.h\"\nint f() { return y; }"});
  add_header(program, "inner/a.h", "\n\nint g() { return x; }");
  std::string log;
  EXPECT_EQ(build(program, log).status(),
            absl::InvalidArgumentError("./inner/a.h:3:18: use of undeclared identifier 'x'"));
  EXPECT_THAT(
      log, AllOf(HasSubstr("program.cl:1:2: warning: old"), HasSubstr("program.cl:3:18: error")));
}

TEST(Build, SilencesWarningsOrFailsOnThem) {
  std::string log;
  EXPECT_TRUE(build(program_of({"#warning old"}, "-w"), log).ok());
  EXPECT_THAT(log, IsEmpty());
  EXPECT_THAT(failure_of(program_of({"int f(int x) { x == 1; return x; }"}, "-Werror")),
              HasSubstr("unused"));
}

TEST(Build, SeesNoFileOfItsMachine) {
  const test::TempDir folder;
  const std::string path = folder.write("real.h", "1");
  const std::string options = "-I " + folder.path().string();
  for (const std::string& name : {"\"" + path + "\"", std::string("<real.h>")}) {
    EXPECT_THAT(failure_of(program_of({"#include " + name}, options)), HasSubstr("not found"));
    EXPECT_THAT(failure_of(program_of({"constant int x =\n#embed " + name + "\n;"}, options)),
                HasSubstr("not found"));
    EXPECT_THAT(
        failure_of(program_of({"#if __has_include(" + name + ")\n#error\n#endif"}, options)),
        IsEmpty());
  }
}

TEST(Build, KeepsHeadersAboveTheWorkingFolderApart) {
  v1::Program program = program_of(
      {"#include \"a.h\"\n#include \"../a.h\"\n#include <b.h>\nconstant int x = A + B + C;"},
      "-I /x/y");
  add_header(program, "a.h", "#define A 1");
  add_header(program, "../a.h", "#define B 1");
  add_header(program, "/x/y/b.h", "#define C 1");
  EXPECT_THAT(failure_of(program), IsEmpty());
}

TEST(Build, DefinesTheMacrosOfWhatTheDeviceReports) {
  std::string source = R"(
    #if __OPENCL_VERSION__ != 300 || !__IMAGE_SUPPORT__ || !__ENDIAN_LITTLE__ || __OPENCL_C_VERSION__ != 300
    #error device
    #endif
    #if __opencl_c_pipes || __opencl_c_device_enqueue || cl_khr_mipmap_image || cl_khr_subgroup_ballot || cl_intel_subgroups
    #error too much
    #endif
  )";
  const auto require = [&](const exec::OpenClName& each) {
    const std::string name(each.name);
    absl::StrAppend(&source, "#if !", name, "\n#error ", name, "\n#endif\n");
  };
  std::ranges::for_each(exec::kOpenClExtensions, require);
  std::ranges::for_each(exec::kOpenClFeatures, require);
  EXPECT_THAT(failure_of(program_of({source}, "-cl-std=CL3.0")), IsEmpty());
  EXPECT_THAT(failure_of(program_of({"#if __OPENCL_C_VERSION__ != 120\n#error\n#endif"})),
              IsEmpty());
}

TEST(Build, HasOneDateAndTime) {
  const auto printing = [](const std::string& text) {
    return normal_form_of(program_of({"kernel void k() { printf(" + text + "); }"})).words;
  };
  EXPECT_EQ(printing("__DATE__ __TIME__"), printing("\"Jan  1 197000:00:00\""));
}

TEST(Build, GivesTheSameBytesWhateverWasBuiltBefore) {
  const std::string first = built(program_of({kScale})).module;
  std::string other;
  for (int i = 0; i < 8; ++i) {
    absl::StrAppend(&other, "kernel void k", i, "(global int* a) { while (a[", i, "]) --*a; }");
    EXPECT_TRUE(spirv::validate(normal_form_of(program_of({other}))).ok());
    EXPECT_EQ(built(program_of({kScale})).module, first);
  }
}

TEST(Build, LeavesNamesAndCommentsOutOfTheNormalForm) {
  EXPECT_EQ(normal_form_of(program_of({kScale})).words,
            normal_form_of(
                program_of({"// Other\ntypedef float real;\n#define a b\n#define float real\n" +
                            std::string(kScale)},
                           "-g"))
                .words);
}

TEST(Build, MarksRelaxedMathsAsFast) {
  const auto has_fast = [](const std::string& options) {
    const spirv::Module module = normal_form_of(program_of({kScale}, options));
    for (const spirv::Instruction each : spirv::Instructions(module)) {
      if (decorates_with(each, spv::Decoration::FPFastMathMode) &&
          (each[3] & static_cast<uint32_t>(spv::FPFastMathModeMask::Fast)) != 0)
        return true;
    }
    return false;
  };
  EXPECT_TRUE(has_fast("-cl-fast-relaxed-math"));
  EXPECT_FALSE(has_fast(""));
}

TEST(Build, TakesAProgramWithNoKernel) {
  for (const char* source : {"", "int f(int x) { return x; }"}) {
    const spirv::Module module = normal_form_of(program_of({source}));
    EXPECT_THAT(module.entry_points, IsEmpty());
    EXPECT_EQ(spirv::validate(module), absl::OkStatus());
  }
}

TEST(Build, NamesWhatSpirvCannotHold) {
  const auto failure = [](const std::string& source) {
    return failure_of(program_of({source}, "-cl-std=CL3.0"));
  };
  EXPECT_EQ(failure("int f(int x) { return x ? f(x - 1) : 0; }"), "the function 'f' is recursive");
  EXPECT_THAT(failure("global void* global self = &self;"), HasSubstr("'self' leads back"));
  EXPECT_THAT(failure("global int x; global long at = (long)&x;"),
              HasSubstr("'at' turns an address"));
}

// `first`, and then `level` for each number from 1 on, which is $0. $1 is the number before it.
std::string with_levels(std::string first, const char* level, int count) {
  for (int i = 1; i <= count; ++i) absl::SubstituteAndAppend(&first, level, i, i - 1);
  return first;
}

TEST(Build, RefusesSourceThatGrowsPastALimit) {
  const char* const doubled_macro = "#define M$0 M$1 M$1\n";
  const std::string function = "void f0(global int* p) { ++*p; }";
  const std::pair<std::string, const char*> cases[] = {
      {with_levels("#define M0\n", doubled_macro, 40) + "M40", "tokens"},
      {with_levels("#define D(x) x x\n", "D(", 40) + ";" + std::string(40, ')'), "tokens"},
      {with_levels("#define C(x) x##x\n#define D(x) C(x)\n", "D(", 40) + "a" + std::string(40, ')'),
       "tokens"},
      {with_levels("struct s0 { int a; };", "struct s$0 { struct s$1 a, b[2]; };", 40), "members"},
      {with_levels("struct s0 { int a; };", "struct s$0 { struct s$1 a; };", 300), "types nest"},
      {with_levels(function, "void f$0(global int* p) { f$1(p); }", 600), "calls nest"},
      {with_levels(function, "void f$0(global int* p) { f$1(p); f$1(p); }", 40) +
           "kernel void k(global int* p) { f40(p); }",
       "inlining"}};
  for (const auto& [source, cause] : cases) {
    std::string log;
    const absl::Status status = build(program_of({source}), log).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_THAT(status.ToString(), HasSubstr(cause));
  }
  // Large enough to be measured first.
  EXPECT_EQ(
      failure_of(program_of({with_levels("#define M0\n", doubled_macro, 18) + "M18 " + kScale})),
      "");
}

TEST(Build, RefusesHugeDesignatorsBeforeClangFillsThem) {
  for (const std::string table :
       {"[] = {[1 << 28] = 1}", "[] = {[~0U] = 1}", "[] = {[1L << 32] = 1}", "[] = {[kFar] = 1}",
        "[] = {[0 ... 1 << 28] = 1}", "[][4096] = {[0 ... 4095][0 ... 4095] = 1}",
        "[][4096] = {[0 ... 4095] = {[4095] = 1}}", "[][3] = {[1 ... 1 << 21] = {1, 2, 3}}"}) {
    std::string log;
    EXPECT_EQ(
        build(program_of({"enum { kFar = 1 << 22 }; constant int a" + table + ";"}), log).status(),
        absl::ResourceExhaustedError("a designator stands for more than 4194304 elements"))
        << table;
  }
  EXPECT_EQ(failure_of(program_of({"constant int a[][9] = {[1 ... 3] = {[8] = 1}, [5][2] = 2};"})),
            "");
  EXPECT_THAT(failure_of(program_of({"constant int a[] = {[-1] = 1};"})), HasSubstr("negative"));
  EXPECT_THAT(failure_of(program_of({"constant int a[] = {[b] = 1};"})), HasSubstr("undeclared"));
}

TEST(Build, ReportsAFatalErrorOfLlvmAndGoesOn) {
  EXPECT_THAT(failure_of(program_of(
                  {"kernel void k(global ulong* a) { *a = __builtin_readcyclecounter(); }"})),
              HasSubstr("LLVM cannot turn the program into SPIR-V"));
  EXPECT_TRUE(spirv::validate(normal_form_of(program_of({kScale}))).ok());
}

}  // namespace
}  // namespace kiln::opencl_c
