#include "compiler_core/spirv/normalise/assemble.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <string>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/tools.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

// The last version with BufferBlock and with interfaces of inputs and outputs alone. The repairs
// raise it for a module that needs more.
constexpr uint32_t kUnstatedVersion = version_word(1, 3);

std::string_view skip_space(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text;
}

// The text from its first instruction on.
std::string_view skip_comments(std::string_view text) {
  for (text = skip_space(text); text.starts_with(';'); text = skip_space(text)) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
  return text;
}

std::string_view leading_name(std::string_view text) {
  const auto ends_name = [](char c) { return !absl::ascii_isalnum(c) && c != '_'; };
  return {text.begin(), std::ranges::find_if(text, ends_name)};
}

uint32_t stated_version(std::string_view text) {
  constexpr std::string_view kLabel = "Version:";
  const std::string_view comments = text.substr(0, text.size() - skip_comments(text).size());
  const size_t label = comments.find(kLabel);
  if (label == std::string_view::npos) return kUnstatedVersion;
  const std::string_view number = skip_space(comments.substr(label + kLabel.size()));
  if (number.size() < 3 || !number.starts_with("1.") || !absl::ascii_isdigit(number[2])) {
    return kUnstatedVersion;
  }
  return version_word(1, number[2] - '0');
}

// An OpName for each symbolic id. One that is only mentioned in a comment does no harm.
std::string name_symbolic_ids(std::string_view text) {
  constexpr size_t kLongestName = 1024;
  std::string instructions;
  absl::flat_hash_set<std::string> named;
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    const std::string name(leading_name(text.substr(at + 1)));
    if (std::ranges::all_of(name, absl::ascii_isdigit) || name.size() > kLongestName) continue;
    if (named.insert(name).second) {
      absl::StrAppend(&instructions, "\nOpName %", name, " \"", name, "\"");
    }
  }
  return instructions;
}

// The assembler of 2023 refuses the languages added since, though OpSource is debug text.
std::string hide_newer_languages(std::string text) {
  for (const char* language : {"HERO_C", "NZSL", "Slang", "WGSL", "Zig"}) {
    absl::StrReplaceAll({{absl::StrCat("OpSource ", language), "OpSource Unknown"}}, &text);
  }
  return text;
}

[[noreturn]] void refuse_text(const Diagnostic& diagnostic) {
  const std::string reason = diagnostic.message();
  const std::string message = absl::StrCat("line ", diagnostic.line(), ": ", reason);
  if (reason.starts_with("Invalid capability")) {
    refuse_unsupported(message + " It is misspelt, or newer than this build of Kiln.");
  }
  refuse_invalid(message);
}

}  // namespace

bool is_assembly(std::string_view text) {
  const std::string_view code = skip_comments(text);
  if (!code.starts_with('%')) {
    const std::string_view word = leading_name(code);
    return word.size() > 2 && word.starts_with("Op") && absl::ascii_isupper(word[2]);
  }
  const std::string_view rest = skip_space(code.substr(1 + leading_name(code.substr(1)).size()));
  return rest.starts_with('=');
}

std::vector<uint32_t> assemble(std::string_view text) {
  // The assembler would take a zero byte for the end.
  if (text.find('\0') != std::string_view::npos) {
    refuse_invalid("the assembly text is corrupt: it holds a zero byte");
  }
  // Only a line feed ends a comment for the assembler.
  std::string lines = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  const std::string source = hide_newer_languages(std::move(lines)) + name_symbolic_ids(text);
  spv_binary binary = nullptr;
  Diagnostic diagnostic;
  if (spvTextToBinaryWithOptions(tools_context(), source.data(), source.size(),
                                 SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS, &binary,
                                 diagnostic.receiver()) != SPV_SUCCESS) {
    refuse_text(diagnostic);
  }
  const Owned<spv_binary> owner(binary, spvBinaryDestroy);
  std::vector<uint32_t> words(binary->code, binary->code + binary->wordCount);
  words[kVersionWord] = stated_version(text);
  return words;
}

}  // namespace kiln::spirv
