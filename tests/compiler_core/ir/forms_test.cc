// The verifier, and the text and binary forms that rely on it.

#include <gmock/gmock.h>

#include <random>

#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/support/refusal.h"
#include "tests/conformance/random/program.h"

namespace kiln::ir {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Mistake {
  std::string text;
  std::string message;
};

void expect_refusal(const std::string& text, const std::string& message) {
  EXPECT_THAT([&] { parse(text); }, ThrowsMessage<Refusal>(HasSubstr(message))) << text;
}

std::string entry(const std::string& body) { return "^0 = function {\n" + body + "\n}\n"; }

TEST(Verifier, NamesTheRuleThatIsBroken) {
  const std::string declarations =
      "variable 0 (i32, f32)\nvariable 1 i32\n^f = function %x i32 {\nbreak ^f %x\n}\n";
  const auto mistakes = std::to_array<Mistake>({
      {"%a = iadd i32 i32:1, i16:1", "wrong operand or result types"},
      {"%a = fadd i32 i32:1, i32:1", "wrong operand or result types"},
      {"%a = sin f64 f64:1", "wrong operand or result types"},
      {"%a = bitcast f32 i64:1", "wrong operand or result types"},
      {"%a = select i32x2 true, i32x2:1, i32x2:2", "wrong operand or result types"},
      {"%a = vector i32x3 i32:1, i32:2", "wrong operand or result types"},
      {"%a = undef void", "wrong operand or result types"},
      {"%a = store i32 i32:0, i32:0, i32:0", "wrong operand or result types"},
      {"%a = load bool i32:0, i32:0", "wrong operand or result types"},
      {"%a = load i32 i32:0, i32:0 space=global", "wrong operand or result types"},
      {"%a = system_value i32 which=local_id", "wrong operand or result types"},
      {"%a = iadd i32 i32:1", "wrong number of operands"},
      {"%a = atomic i32 i32:0, i32:0, i32:1 op=compare_exchange", "wrong number of operands"},
      {"%a = atomic f32 i32:0, i32:0, f32:1 op=xor", "wrong operand or result types"},
      {"%a = atomic i32 i32:0, i32:0, i32:1 op=fadd", "wrong operand or result types"},
      {"%a = routine f32 f32:1 which=powr", "wrong number of operands"},
      {"%a = routine f32 f32:1, f32:1 which=pown", "wrong operand or result types"},
      {"%a = routine i32 f32:1 which=sin", "wrong operand or result types"},
      {"%a = swizzle i32 i32x2:1 from=2", "no such component"},
      {"%a = load i32 i32:0, i32:0 align=3", "no power of two"},
      {"store i32:0, i32:0, i32:0 space=push", "read-only"},
      {"%a = reduce i32 i32:1 combine=isub", "isub cannot reduce"},
      {"%a = resource i32 i32:0", "no such binding"},
      {"%a = var ref id=2", "no such variable"},
      {"%a = var ref\n%b = part ref %a, i32:2", "no such member"},
      {"%a = var ref\n%b = load_var i32 %a", "wrong operand or result types"},
      {"%a = var ref\n%b = var ref id=1\ncopy_var %a, %b", "wrong operand or result types"},
      {"%a = load_var i32 ref:undef", "a reference is undefined"},
      {"^1 = if i32:1 {\n}", "wrong operand or result types"},
      {"^1 = block {\n%a = inot i32 i32:1\n}\n%b = inot i32 %a", "not in scope"},
      {"^1 = if true {\n%a = inot i32 i32:1\n} else {\n%b = inot i32 %a\n}", "not in scope"},
      {"^1 = loop %a = i32:0 {\n}\n%b = inot i32 %a", "not in scope"},
      {"^1 = if true {\nbreak ^1 i32:1\n} else {\nbreak ^1 f32:1\n} -> %a",
       "wrong operand or result types"},
      {"^1 = block {\ncontinue ^1\n}", "only a loop continues"},
      {"^1 = loop %a = i32:0 {\ncontinue ^1\n}", "wrong number of values"},
      {"%a = var ref\n^1 = block {\nbreak ^1 %a\n} -> %b", "passes a reference"},
      {"call function=1", "does not come before it"},
      {"call i32:1", "wrong number of results"},
      {"call f32:1 -> %a i32", "wrong operand or result types"},
  });
  for (const Mistake& mistake : mistakes)
    expect_refusal(declarations + entry(mistake.text), mistake.message);
}

TEST(Verifier, ChecksDeclarations) {
  expect_refusal("launch", "entry point");
  expect_refusal("^0 = function %x i32 {\n}", "entry point");
  expect_refusal("variable 0 f32 per_vertex\n" + entry(""), "not an array");
  expect_refusal("variable 0 [2 f64] compact\n" + entry(""), "32-bit scalars");
  expect_refusal("^0 = function masked {\nstore i32:0, i32:0, i32:0\n}", "no mask");
}

TEST(Parser, NamesTheLine) {
  const auto mistakes = std::to_array<Mistake>({
      {"%a = frobnicate i32", "line 2: unknown name 'frobnicate'"},
      {"; a comment\n\n%a = inot i32 %b", "line 4: %b is not defined"},
      {"%a = inot i32 i32:1\n%a = inot i32 i32:1", "line 3: %a is defined twice"},
      {"%a = inot i32 i32:one", "line 2: 'one' is not a number"},
      {"%a = inot i32x17 i32:1", "line 2: a vector has"},
      {"%a = load i32 i32:0, i32:0 colour=red", "line 2: unknown field 'colour'"},
      {"%a = load i32 i32:0, i32:0 align=256", "line 2: '256' is not a number that fits"},
      {"terminate\ndemote", "line 3: nothing reaches"},
      {"^1 = block {\n} else {", "line 3: an else has no if"},
      {"^1 = block {\n}\nbreak ^1", "line 4: a branch names a scope that is not open"},
      {"^1 = block {\n} -> %a", "line 3: wrong number of results"},
      {"^1 = block", "line 2: expected '{'"},
      {"^1 = block {", "the text ends inside a function"},
  });
  for (const Mistake& mistake : mistakes) expect_refusal(entry(mistake.text), mistake.message);
  expect_refusal("launch\nbinding 1", "line 2: expected '0'");
}

TEST(Forms, KeepEveryBitOfAConstant) {
  const std::string text =
      "launch\n\n^0 = function {\n"
      "  %0 = vector f32x4 f32:-0, f32:1e-45, f32:0x7fc01234, f32:0xff800000\n"
      "  %1 = vector f16x2 f16:0.33325195, f16:65504\n"
      "  %2 = fadd f64 f64:0.1, f64:5e-324 exact\n"
      "  %3 = iadd i64 i64:-9223372036854775808, i64:undef\n"
      "  break ^0\n}\n";
  EXPECT_EQ(print(parse(text)), text);
  EXPECT_EQ(print(deserialise(serialise(parse(text)))), text);
}

TEST(BinaryForm, IsRefusedWhereverItIsCut) {
  const std::string bytes =
      serialise(parse("variable 0 [2 i32]\n" + entry("^1 = loop %a = i32:0 {\ncontinue ^1 %a\n}")));
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(deserialise(bytes.substr(0, size)), Refusal) << size;
  EXPECT_THROW(deserialise(bytes + '\0'), Refusal);
}

// What survives damage has been verified, so the passes must be able to take it.
void read_damaged(const std::function<std::string(const Shader&)>& write,
                  Shader (*read)(std::string_view)) {
  std::mt19937_64 random(1);
  int refused = 0;
  int accepted = 0;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const std::string whole = write(conformance::random::generate(seed).shader);
    for (int round = 0; round < 100; ++round) {
      std::string damaged = whole;
      // The declarations come first, and are a small part of the whole.
      char& byte =
          damaged[random() % (round % 4 == 0 ? std::min<size_t>(300, whole.size()) : whole.size())];
      byte = round % 2 == 0 ? whole[random() % whole.size()]
                            : static_cast<char>(byte ^ 1U << random() % 8);
      try {
        Shader shader = read(damaged);
        ++accepted;
        passes::Pipeline pipeline(shader);
        passes::preprocess(pipeline);
      } catch (const Refusal&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_GT(accepted, 50);
}

TEST(BinaryForm, IsRefusedOrHarmlessWhenDamaged) { read_damaged(serialise, deserialise); }

TEST(TextForm, IsRefusedOrHarmlessWhenDamaged) {
  read_damaged([](const Shader& shader) { return print(shader); }, parse);
}

auto is_over_limit(const std::string& message) {
  return testing::Throws<Refusal>(AllOf(testing::Property(&Refusal::kind, Refusal::Kind::kLimit),
                                        testing::Property(&Refusal::what, HasSubstr(message))));
}

TEST(Limits, ACallTreeThatDoublesAtEachLevel) {
  std::string text = entry("demote");
  for (int callee = 0; callee < 100; ++callee) {
    const std::string call = "call function=" + std::to_string(callee) + "\n";
    text += entry(call + call);
  }
  Shader shader = parse(text);
  EXPECT_THAT([&] { passes::inline_calls(shader); }, is_over_limit("inlining"));
}

TEST(Limits, ALongChainOfCalls) {
  std::string text = entry("demote");
  for (size_t callee = 0; callee < 50 * kMaxNesting; ++callee)
    text += entry("call function=" + std::to_string(callee));
  Shader shader = parse(text);
  EXPECT_THAT([&] { passes::inline_calls(shader); }, is_over_limit("nests"));
}

TEST(Limits, DeepScopesAndLargeVariables) {
  std::string blocks;
  for (size_t depth = 0; depth < kMaxNesting; ++depth)
    blocks += "^b" + std::to_string(depth) + " = block {\n";
  EXPECT_THAT([&] { parse(entry(blocks)); }, is_over_limit("nests"));
  EXPECT_THAT([] { parse("variable 0 [65536 [65536 f32]]"); }, is_over_limit("components"));
  EXPECT_THAT([] { parse("variable 0 " + std::string(100000, '(')); }, is_over_limit("nests"));
}

}  // namespace
}  // namespace kiln::ir
