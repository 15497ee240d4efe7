// What only Mali's pipeline does.

#include <absl/strings/substitute.h>
#include <gmock/gmock.h>

#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/mali/passes.h"
#include "tests/compiler_core/passes/gpu_recipes.h"

namespace kiln::mali {
namespace {

using namespace ir;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Shader lowered(const Shader& shader) { return test::lowered(shader, Machine()); }

Shader storing(const std::string& definition) {
  return parse("^main = function {\n" + definition + "\nstore i32:0, i32:0, %y space=shared\n}");
}

size_t count_of(const Function& function, Op op) {
  size_t count = 0;
  for (const Value value : function.all()) count += function.op(value) == op ? 1 : 0;
  return count;
}

// The body defines %varying.
std::vector<Part> vertex_programs(const std::string& body) {
  return split_programs(lowered(parse(R"(launch stage=vertex
    binding 0 kind=storage_buffer
    variable 0 f32x4 mode=input
    variable 1 f32x4 mode=output builtin=position
    variable 2 i32 mode=output
    ^main = function {
      %buffer = resource i32 i32:0
      %in = var ref
      %position = load_var f32x4 %in
      %first = var ref id=1
      store_var %first, %position
      %count = atomic i32 %buffer, i32:0, i32:1 op=add
      )" + body + R"(
      %second = var ref id=2
      store_var %second, %varying
    })")),
                        Family::kValhall);
}

TEST(MaliPrograms, EachKeepsOnlyWhatItsOutputsNeed) {
  const std::vector<Part> parts = vertex_programs("%varying = system_value i32 which=vertex_index");
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(parts[0].kind, ProgramKind::kPosition);
  EXPECT_EQ(count_of(parts[0].function, Op::kStoreIo), 1);
  EXPECT_EQ(count_of(parts[0].function, Op::kAtomic), 1);
  EXPECT_EQ(count_of(parts[1].function, Op::kStoreIo), 1);
  EXPECT_EQ(count_of(parts[1].function, Op::kLoadIo), 0);
  EXPECT_EQ(count_of(parts[1].function, Op::kAtomic), 0);
}

TEST(MaliPrograms, VaryingsKeepTheWritesThatTheyDependOn) {
  EXPECT_EQ(
      count_of(vertex_programs("%varying = iadd i32 %count, i32:1").at(1).function, Op::kAtomic),
      1);
}

Uniforms uniforms_of(const std::string& body) {
  const Shader shader =
      parse("binding 0 kind=uniform_buffer count=2\n^main = function {\n" + body + "\n}");
  return choose_uniforms(shader.entry(), place_bindings(shader.bindings, Family::kValhall),
                         Family::kValhall);
}

TEST(MaliUniforms, OnlyWordsThatAreReadArePushedAndThoseReadTogetherPair) {
  const Uniforms uniforms = uniforms_of(R"(%buffer = resource i32 i32:1
    %groups = system_value i32x3 which=workgroup_count
    %z = swizzle i32 %groups from=2
    %v = load i32x4 %buffer, i32:16 space=uniform
    %y = swizzle i32 %v from=1
    %indexed = load i32 %buffer, %z space=uniform
    %pushed = load i32 i32:0, i32:8 space=push
    %sum = iadd i32 %y, %pushed
    store i32:0, %indexed, %sum space=shared)");
  EXPECT_THAT(uniforms.words,
              ElementsAre(UniformWord{UniformSource::kBuffer, make_handle(1, 1), 20},
                          UniformWord{UniformSource::kPush, 0, 8},
                          UniformWord{UniformSource::kBuiltin,
                                      static_cast<uint32_t>(Builtin::kWorkgroupCount), 2}));
}

TEST(MaliUniforms, StopAtTheLimit) {
  std::string body;
  for (int i = 0; i < 40; ++i) {
    body += absl::Substitute(
        "%v$0 = load i32x4 i32:0, i32:$1 space=push\nstore i32:0, i32:0, %v$0 space=shared\n", i,
        16 * i);
  }
  EXPECT_EQ(uniforms_of(body).words.size(), kMaxUniformWords - kSpareUniformWords);
}

TEST(MaliRefusals, NameWhatIsMissing) {
  const auto expect_refusal = [](const Shader& shader, const char* what) {
    EXPECT_THAT([&] { lowered(shader); }, ThrowsMessage<Refusal>(HasSubstr(what)));
  };
  expect_refusal(parse("launch stage=geometry\n^main = function {\n}"), "geometry shaders");
  expect_refusal(parse("launch stage=tess_control\n^main = function {\n}"), "tessellation shaders");
  expect_refusal(storing("%y = load f64 i32:0, i32:8 space=shared"), "doubles");
  expect_refusal(storing("%y = system_value f32x3 which=bary_coord"), "bary_coord");
}

}  // namespace
}  // namespace kiln::mali
