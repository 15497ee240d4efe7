// Files of every form that users pass: binaries, text, and things that are not SPIR-V.

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "compiler_core/spirv/limits.h"
#include "tests/compiler_core/spirv/module_testing.h"

namespace kiln::spirv {
namespace {

using namespace std::string_literals;

TEST(Read, TakesEitherByteOrderAndText) {
  const std::string text = shader_text({.body = "OpStore %cell %two"});
  std::string swapped = binary_of(text);
  for (auto word = swapped.begin(); word != swapped.end(); word += 4) std::reverse(word, word + 4);

  const Module module = accepted(binary_of(text));
  EXPECT_EQ(accepted(swapped).words, module.words);
  EXPECT_EQ(accepted(swapped).entry_points.at(0).name, "main");
  EXPECT_EQ(accepted(text).words, module.words);
  EXPECT_EQ(accepted(absl::StrReplaceAll(text, {{"\n", "\r"}})).words, module.words);
  EXPECT_EQ(accepted("\xef\xbb\xbf" + absl::StrReplaceAll(text, {{"\n", "\r\n"}})).words,
            module.words);
}

TEST(Read, TakesTheVersionOfTextFromItsHeader) {
  EXPECT_EQ(accepted(shader_text({.version = "1.0"})).words[kVersionWord], version_word(1, 0));
  EXPECT_EQ(accepted(shader_text({.version = "1.6"})).words[kVersionWord], version_word(1, 6));
  EXPECT_EQ(accepted(shader_text({.version = ""})).words[kVersionWord], version_word(1, 3));
  EXPECT_THAT(verdict(shader_text({.version = "1.7"})), is_unsupported("SPIR-V 1.7"));
}

TEST(Read, NamesTheLineOfAMistakeInText) {
  EXPECT_THAT(verdict("; A comment\nOpCapability Shader\nOpMemoryModle Logical GLSL450\n"),
              AllOf(is_invalid("line 3"), is_invalid("OpMemoryModle")));
}

TEST(Read, SaysWhatOtherFilesAre) {
  const std::pair<std::string, std::string> files[] = {
      {"", "empty"},
      {"// Sky\n#version 450\nvoid main() {}", "GLSL source"},
      {"float4 main() : SV_Target { return 0; }", "HLSL"},
      {"@compute @workgroup_size(1) fn main() {}", "WGSL"},
      {"__kernel void add() {}", "OpenCL C"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"},
      {"\201FOSSILIZEDB\0\0\0\6"s, "Fossilize"},
      {"DXBC\1\2\3\4", "DXBC"},
      {"\177ELF\2\1\1", "ELF"},
      {"\x1f\x8b\x08", "gzip"},
      {"PK\3\4", "zip"},
      {"\xff\xfeO\0p\0"s, "UTF-16"},
      {"O\0p\0C\0a\0p\0a\0b\0i\0"s, "UTF-16"},
      {"{0x07230203,0x00010000}", "numbers in text"},
      {"Open the window.", "text that does not start with"},
      {"\1\2\3\4\5", "0x01020304"},
  };
  for (const auto& [bytes, phrase] : files) EXPECT_THAT(verdict(bytes), is_invalid(phrase));
}

TEST(Read, SaysThatAModuleCutAtAnyByteIsTruncated) {
  const std::string whole = bytes_of(accepted(shader_text({.body = "OpStore %cell %one"})).words);
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(verdict(whole.substr(0, size)), is_invalid("truncated")) << size;
  }
}

TEST(Read, RefusesModulesPastTheLimits) {
  constexpr auto kLimit = absl::StatusCode::kResourceExhausted;
  std::vector<uint32_t> words = accepted(shader_text({})).words;
  words[kBoundWord] = kMaxIdBound;
  EXPECT_EQ(verdict(bytes_of(words)), absl::OkStatus());
  ++words[kBoundWord];
  EXPECT_THAT(verdict(bytes_of(words)), is_refused(kLimit, "id bound"));
  EXPECT_THAT(verdict(std::string(kMaxModuleBytes + 1, 'x')), is_refused(kLimit, "256 MiB"));
}

TEST(Read, TakesAModuleOf64Megabytes) {
  const std::vector<uint32_t> small = accepted(shader_text({})).words;
  const std::vector<uint32_t> source = string_words(std::string(100'000, 's'));
  std::vector<uint32_t> large = small;
  while (large.size() * sizeof(uint32_t) < 64 << 20) {
    large.push_back(first_word(spv::Op::OpSourceContinued, source.size() + 1));
    large.insert(large.end(), source.begin(), source.end());
  }
  EXPECT_EQ(accepted(bytes_of(large)).words, small);
}

}  // namespace
}  // namespace kiln::spirv
