#include "compiler_core/ir/divergence.h"

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "compiler_core/ir/text.h"

namespace kiln::ir {
namespace {

// Whether the i32 that the code calls %x may differ between lanes.
bool diverges(const std::string& code) {
  const Shader shader = parse(R"(
    ^main = function {
      %lane = system_value i32 which=lane
      %same = system_value i32 which=subgroup_id
      %some = ult bool %lane, i32:2
      %all = ult bool %same, i32:2
      )" + code + R"(
      %asked = copy i32 %x
    })");
  const Function& function = shader.entry();
  const ScopeTree tree(function);
  const Divergence divergence(function, tree);
  for (const Value value : function.all()) {
    if (function.op(value) == Op::kCopy) return divergence.is_divergent(value);
  }
  return false;
}

TEST(Divergence, FollowsOperands) {
  EXPECT_FALSE(diverges("%x = iadd i32 %same, i32:1"));
  EXPECT_TRUE(diverges("%x = iadd i32 %same, %lane"));
  EXPECT_FALSE(diverges("%x = load i32 i32:0, %same"));
  EXPECT_TRUE(diverges("%x = load i32 i32:0, %lane"));
}

TEST(Divergence, BeginsAtWhatEachLaneOwns) {
  EXPECT_TRUE(diverges("%x = load i32 i32:0, i32:0 space=scratch"));
  EXPECT_TRUE(diverges("%x = atomic i32 i32:0, i32:0, i32:1 op=add"));
  EXPECT_TRUE(diverges("%x = load_io i32 i32:0, i32:0"));
  EXPECT_FALSE(diverges("%x = load_io i32 i32:0, i32:0 mode=uniform"));
}

TEST(Divergence, EndsAtOperationsOnTheWholeSubgroup) {
  EXPECT_FALSE(diverges("%x = ballot i32 %some"));
  EXPECT_FALSE(diverges("%x = shuffle i32 %lane, %same"));
  EXPECT_FALSE(diverges("%x = reduce i32 %lane combine=iadd"));
  EXPECT_TRUE(diverges("%x = reduce i32 %same combine=iadd scan=inclusive"));
  EXPECT_TRUE(diverges("%x = reduce i32 %same combine=iadd cluster=2"));
}

TEST(Divergence, ArisesWhereWaysMeet) {
  const auto choice = [](const std::string& condition) {
    return "^if = if " + condition + " {\nbreak ^if i32:1\n} else {\nbreak ^if i32:2\n} -> %x";
  };
  EXPECT_FALSE(diverges(choice("%all")));
  EXPECT_TRUE(diverges(choice("%some")));
  EXPECT_FALSE(diverges("^if = if %some {\nbreak ^main\n} else {\nbreak ^if %same\n} -> %x"));
  EXPECT_TRUE(
      diverges("^b = block {\n^if = if %some {\nbreak ^b i32:1\n}\nbreak ^b i32:2\n} -> %x"));
}

TEST(Divergence, ArisesWhenLanesLeaveALoopAtDifferentTimes) {
  const auto count_to = [](const std::string& limit) {
    return R"(^loop = loop %n = i32:0 {
                %done = ule bool )" +
           limit + R"(, %n
                ^if = if %done {
                  break ^loop %n
                }
                %next = iadd i32 %n, i32:1
                continue ^loop %next
              } -> %x)";
  };
  EXPECT_FALSE(diverges(count_to("%same")));
  EXPECT_TRUE(diverges(count_to("%lane")));
}

TEST(Divergence, TravelsAlongAChainOfParamsOfAnyLength) {
  for (const int length : {2, 15, 16, 17, 40}) {
    std::string params = "%p0 = i32:0";
    std::string passed;
    for (int i = 1; i < length; ++i) {
      params += ", %p" + std::to_string(i) + " = i32:0";
      passed += "%p" + std::to_string(i) + ", ";
    }
    EXPECT_TRUE(diverges(absl::StrCat("^loop = loop ", params,
                                      " {\n^if = if %all {\nbreak ^loop %p0\n}\ncontinue ^loop ",
                                      passed, "%lane\n} -> %x")))
        << length;
  }
}

}  // namespace
}  // namespace kiln::ir
