// Objects, libraries and executables, and the argument info that passes through them.

#include <absl/strings/str_cat.h>

#include "tests/compiler_core/opencl_c/build_testing.h"
#include "tests/support/kernel.h"

namespace kiln::opencl_c {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kMain = R"(
  typedef struct { int first, second; } Pair;
  extern constant int steps[];
  Pair bump(Pair pair, global void* opaque);
  global int* advance(global int* at);
  __attribute__((reqd_work_group_size(2, 1, 1), vec_type_hint(uint4)))
  kernel void k(global volatile int* restrict out, const global Pair* pairs) {
    *advance((global int*)out) = bump(*pairs, (global void*)pairs).second + steps[1];
  })";
constexpr const char* kBump = R"(
  typedef struct { int first, second; } Pair;
  int twice(int x);
  Pair bump(Pair pair, global void* opaque) {
    pair.second += twice(*(global short*)opaque);
    return pair;
  })";
constexpr const char* kRest = R"(
  constant int steps[] = {100, 200};
  int twice(int x) { return 2 * x; }
  global int* advance(global int* at) { return (global int*)((global char*)at + 4 * get_global_id(0)); })";

std::string object_of(const std::string& source) {
  v1::Program program = program_of({source});
  program.set_stop_at_module(true);
  return built(program).module;
}

v1::Program link_of(const std::vector<std::string>& modules, const std::string& options = "") {
  v1::Program program = program_of({}, options);
  program.mutable_modules()->Add(modules.begin(), modules.end());
  return program;
}

Built through_a_library() {
  const Built library = built(link_of({object_of(kMain), object_of(kBump)}, "-create-library"));
  return built(link_of({object_of(kRest), library.module}));
}

std::vector<int> results_of(const Built& program) {
  return test::Kernel::from_spirv(program.module)
      .run({.global = {2}, .local = {2}}, std::vector<int>(2), std::vector{3, 10})
      .buffer<int>(0);
}

TEST(Link, BindsFunctionsAndVariablesWhoseTypesWereGuessedApart) {
  EXPECT_THAT(results_of(built(program_of({kMain, kBump, kRest}))), ElementsAre(216, 216));
  EXPECT_THAT(results_of(through_a_library()), ElementsAre(216, 216));
}

TEST(Link, KeepsArgumentInfoAndAttributes) {
  const Built linked = through_a_library();
  for (const Built& program : {linked, built(link_of({linked.module}))}) {
    const v1::KernelInfo& info = program.kernels.at("k");
    EXPECT_EQ(info.attributes(), "reqd_work_group_size(2,1,1) vec_type_hint(uint4)");
    ASSERT_EQ(info.arguments_size(), 2);
    EXPECT_EQ(info.arguments(0).ShortDebugString(),
              R"(name: "out" type_name: "int*" is_restrict: true is_volatile: true)");
    EXPECT_EQ(info.arguments(1).ShortDebugString(),
              R"(name: "pairs" type_name: "Pair*" is_const: true)");
  }
}

TEST(Link, LetsAKernelCallOneOfAnotherModule) {
  const Built program = built(
      program_of({"kernel void inner(global int* a); kernel void k(global int* a) { inner(a); }",
                  "kernel void inner(global int* a) { *a = 5; }"}));
  EXPECT_THAT(test::Kernel::from_spirv(program.module, {.name = "k"})
                  .run({.global = {1}}, std::vector{0})
                  .buffer<int>(0),
              ElementsAre(5));
}

TEST(Link, TakesNoOverloadedFunctionOfAnotherSourceForABuiltIn) {
  const Built program = built(program_of({R"(
    __attribute__((overloadable)) int convert_units(int x);
    kernel void k(global int* a) { *a = convert_units(*a); })",
                                          R"(
    __attribute__((overloadable)) int convert_units(int x) { return 1000 * x; })"}));
  EXPECT_THAT(
      test::Kernel::from_spirv(program.module).run({.global = {1}}, std::vector{3}).buffer<int>(0),
      ElementsAre(3000));
}

TEST(Link, NamesTheSymbolAtFault) {
  EXPECT_EQ(failure_of(program_of({kMain, kRest})), "the symbol 'bump' is used but never defined");
  EXPECT_EQ(failure_of(program_of({"int f(); kernel void k(global int* a) { *a = f(); }"})),
            "the symbol 'f' is used but never defined");
  EXPECT_EQ(failure_of(program_of({kRest, "int twice(int x) { return x; }"})),
            "the symbol 'twice' is defined more than once");
  EXPECT_THAT(failure_of(program_of({kBump, "int twice(float x) { return x; }"})),
              HasSubstr("'twice' is declared with one type"));
  EXPECT_THAT(failure_of(program_of({"kernel void same() {}", "kernel void same() {}"})),
              HasSubstr("same"));
}

TEST(Link, RefusesADamagedModule) {
  const std::string object = object_of(kRest);
  EXPECT_THAT(failure_of(link_of({object_of(kBump), object.substr(0, object.size() - 4)})),
              HasSubstr("truncated"));
}

TEST(Link, SaysThatAModuleIsPastALimit) {
  std::string module = R"(
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    OpMemoryModel Physical64 OpenCL
    %t0 = OpTypeInt 32 0
  )";
  for (int i = 0; i < 300; ++i)
    absl::StrAppend(&module, "%t", i + 1, " = OpTypeStruct %t", i, "\n");
  module +=
      "%pointer = OpTypePointer CrossWorkgroup %t300\n%deep = OpVariable %pointer CrossWorkgroup";
  std::string log;
  EXPECT_EQ(build(link_of({object_of(kRest), module}), log).status(),
            absl::ResourceExhaustedError("module 2 of the link: types nest more than 256 deep"));
}

}  // namespace
}  // namespace kiln::opencl_c
