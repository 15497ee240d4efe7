// What is refused, and with what message; and that no input crashes.

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>

#include <random>

#include "compiler_core/spirv/limits.h"
#include "tests/compiler_core/spirv/module_testing.h"
#include "tests/support/files.h"
#include "tests/support/glsl.h"
#include "tests/support/test_data.h"

namespace kiln::spirv {
namespace {

// An empty shader with one more instruction at its start.
std::string shader_after(std::initializer_list<uint32_t> instruction, const Parts& parts = {}) {
  std::vector<uint32_t> words = normalise(shader_text(parts))->words;
  words.insert(words.begin() + kHeaderWords, instruction);
  return bytes_of(words);
}

TEST(Verdict, NamesAnUndefinedIdAsTheFileDoes) {
  EXPECT_THAT(verdict(shader_text({.body = "OpStore %7351 %one"})), is_invalid("id 7351"));
  EXPECT_THAT(verdict(shader_text({.body = "OpStore %missing %one"})), is_invalid("\"missing\""));
}

TEST(Verdict, NamesIdsAsTheFileDoesInTheValidatorsErrors) {
  EXPECT_THAT(verdict(shader_text({.annotations = R"(OpName %801 "half")",
                                   .declarations = "%801 = OpConstant %float 0.5",
                                   .body = "%640 = OpCopyObject %local %cell OpStore %640 %801"})),
              AllOf(is_invalid("640["), is_invalid("801[%half]")));
}

TEST(Verdict, RefusesATypeThatHoldsItself) {
  EXPECT_THAT(verdict(shader_text({.declarations = "%60 = OpTypeStruct %60",
                                   .body = "%value = OpUndef %60 %x = OpCopyObject %60 %value"})),
              is_invalid("id 60 is defined in terms of itself"));
}

TEST(Verdict, RefusesCallsThatNestTooDeep) {
  const auto chain_of = [](uint32_t calls) {
    std::string text = shader_text({.body = "%first = OpFunctionCall %void %f1"});
    for (uint32_t i = 1; i <= calls; ++i) {
      absl::StrAppend(&text, "\n%f", i, " = OpFunction %void None %signature %l", i, " = OpLabel ");
      if (i < calls) absl::StrAppend(&text, "%c", i, " = OpFunctionCall %void %f", i + 1);
      text += " OpReturn OpFunctionEnd";
    }
    return verdict(text);
  };
  EXPECT_EQ(chain_of(kMaxCallDepth), absl::OkStatus());
  EXPECT_EQ(chain_of(kMaxCallDepth + 1).code(), absl::StatusCode::kResourceExhausted);
}

// The pattern for each number from 1 to `count`, which is $0. $1 is the number before it.
std::string repeated(uint32_t count, const char* pattern) {
  std::string text;
  for (uint32_t i = 1; i <= count; ++i) absl::SubstituteAndAppend(&text, pattern, i, i - 1);
  return text;
}

auto is_over_limit(const std::string& phrase) {
  return is_refused(absl::StatusCode::kResourceExhausted, phrase);
}

TEST(Verdict, RefusesTypesThatDoubleOrNestTooDeep) {
  const auto nest_of = [](uint32_t levels, const char* level) {
    return verdict(shader_text({.declarations = "%t0 = OpTypeStruct " + repeated(levels, level),
                                .body = absl::StrCat("%value = OpUndef %t", levels,
                                                     " %x = OpCopyObject %t", levels, " %value")}));
  };
  const char* const doubling = "%t$0 = OpTypeStruct %t$1 %t$1 ";
  EXPECT_EQ(nest_of(12, doubling), absl::OkStatus());
  EXPECT_THAT(nest_of(60, doubling), is_over_limit("nested members"));
  for (const char* level :
       {"%t$0 = OpTypeArray %t$1 %one ", "%t$0 = OpTypePointer Private %t$1 "}) {
    EXPECT_EQ(nest_of(kMaxTypeDepth, level), absl::OkStatus());
    EXPECT_THAT(nest_of(kMaxTypeDepth + 1, level), is_over_limit("types nest"));
  }
}

TEST(Verdict, RefusesControlFlowPastItsLimits) {
  const auto nest_of = [](uint32_t levels) {
    return verdict(shader_text(
        {.body = repeated(levels,
                          "OpSelectionMerge %m$0 None OpBranchConditional %true %i$0 %m$0 "
                          "%i$0 = OpLabel ") +
                 "OpReturn " + repeated(levels, "%m$0 = OpLabel OpBranch %m$1 ") +
                 "%m0 = OpLabel"}));
  };
  EXPECT_EQ(nest_of(kMaxConstructDepth), absl::OkStatus());
  EXPECT_THAT(nest_of(kMaxConstructDepth + 1), is_over_limit("nests more than 1023"));

  const std::string loops = repeated(kMaxLoopsInFunction + 1,
                                     "OpBranch %h$0 %h$0 = OpLabel OpLoopMerge %m$0 %h$0 None "
                                     "OpBranchConditional %true %h$0 %m$0 %m$0 = OpLabel ");
  EXPECT_THAT(verdict(shader_text({.body = loops})), is_over_limit("loops"));
  const std::string blocks = repeated(kMaxUnprovenBlocks, "OpBranch %b$0 %b$0 = OpLabel ");
  EXPECT_EQ(verdict(shader_text({.body = blocks})), absl::OkStatus());
  EXPECT_THAT(verdict(shader_text({.body = blocks + "OpReturn %dead = OpLabel"})),
              is_over_limit("dead blocks"));
}

TEST(Verdict, RefusesAGroupThatStandsForTooManyDecorations) {
  EXPECT_THAT(
      verdict(shader_text({.annotations = repeated(1025, "OpDecorate %g RelaxedPrecision ") +
                                          "%g = OpDecorationGroup OpGroupDecorate %g " +
                                          repeated(1024, "%one ")})),
      is_over_limit("groups"));
}

TEST(Verdict, ANewerCapabilityIsUnsupported) {
  EXPECT_THAT(verdict(shader_after({first_word(spv::Op::OpCapability, 2), 60000})),
              is_unsupported("Capability 60000"));
  EXPECT_THAT(verdict(shader_text({.preamble = "OpCapability TimeTravelKHR"})),
              is_unsupported("TimeTravelKHR"));
}

TEST(Verdict, AnUnknownOpcodeIsUnsupportedOnlyBesideANewerExtension) {
  const uint32_t unknown = first_word(spv::Op{60000}, 1);
  EXPECT_THAT(verdict(shader_after({unknown})), is_invalid("opcode 60000"));
  EXPECT_THAT(verdict(shader_after({unknown}, {.preamble = R"(OpExtension "SPV_KHR_new")"})),
              is_unsupported("SPV_KHR_new"));
}

TEST(Verdict, AFaultBesideRayQueriesIsUnsupported) {
  EXPECT_THAT(
      verdict(shader_text({.preamble = "OpCapability RayQueryKHR", .body = "OpStore %cell %true"})),
      is_unsupported("RayQueryKHR"));
}

TEST(Verdict, SurvivesMutatedModules) {
  const std::string seed = test::compile_glsl(Stage::kCompute, R"(#version 450
    layout(constant_id = 0) const int count = 3;
    layout(binding = 0) buffer Data { mat2 scale; int values[]; };
    shared int tile[count + 1];
    int pick(int x) { switch (x) { case 1: return abs(x); default: return tile[x]; } }
    void main() {
      for (int i = 0; i < count && values[i] > 0; ++i) atomicAdd(values[i], pick(i));
    })");
  const std::vector<uint32_t> original = accepted(seed).words;
  std::mt19937 random(1);
  int refused = 0;
  constexpr int kRounds = 10'000;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<uint32_t> words = original;
    const auto any_word = [&]() -> uint32_t& { return words[random() % words.size()]; };
    for (int i = 0; i <= round % 3; ++i) {
      uint32_t& word = any_word();
      switch (random() % 4) {
        case 0: word ^= 1U << random() % 32; break;
        case 1: word = random() % original[kBoundWord]; break;
        case 2: word = (word & ~spv::OpCodeMask) | random() % 400; break;
        default: std::swap(word, any_word());
      }
    }
    const absl::Status status = verdict(bytes_of(words));
    ASSERT_NE(status.code(), absl::StatusCode::kInternal) << round << ": " << status;
    refused += !status.ok();
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

TEST(Verdict, AgreesWithTheCorpus) {
  KILN_SKIP_WITHOUT_CORPUS();
  for (const test::CorpusFile& file : test::corpus_modules()) {
    SCOPED_TRACE(file.path);
    const std::string bytes = test::read_file(file.path);
    const absl::Status status = verdict(bytes);
    if (file.category == "invalid") EXPECT_THAT(status, is_invalid("corrupt"));
    if (file.category == "core") EXPECT_EQ(status, absl::OkStatus());
    if (!status.ok()) continue;
    const std::vector<uint32_t> words = normalise(bytes)->words;
    EXPECT_EQ(normalise(bytes_of(words))->words, words) << "normalising twice changes it";
  }
}

}  // namespace
}  // namespace kiln::spirv
