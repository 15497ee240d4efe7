#include "compiler_core/spirv/normalise/read.h"

#include <absl/strings/str_cat.h>

#include <cstring>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/normalise/assemble.h"
#include "compiler_core/spirv/normalise/foreign_file.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

constexpr std::string_view kLittleEndianMagic = "\x03\x02\x23\x07";
constexpr std::string_view kBigEndianMagic = "\x07\x23\x02\x03";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool starts_as_binary(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, sizeof(uint32_t));
  return kLittleEndianMagic.starts_with(start) || kBigEndianMagic.starts_with(start);
}

std::vector<uint32_t> read_binary(std::string_view bytes) {
  if (bytes.size() < kHeaderWords * sizeof(uint32_t)) {
    refuse_invalid("the module is truncated: it ends inside its header");
  }
  if (bytes.size() % sizeof(uint32_t) != 0) {
    refuse_invalid(absl::StrCat("the module is truncated or corrupt: its ", bytes.size(),
                                " bytes are not a whole number of words"));
  }
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] != spv::MagicNumber) {
    for (uint32_t& word : words) word = __builtin_bswap32(word);
  }
  return words;
}

std::vector<uint32_t> read_other(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  if (!is_assembly(bytes)) refuse_invalid(describe_foreign_file(bytes));
  return assemble(bytes);
}

void check_header(std::span<const uint32_t> words) {
  const uint32_t version = words[kVersionWord];
  const uint32_t major = version >> 16 & 0xff;
  const uint32_t minor = version >> 8 & 0xff;
  if (major == 0 || version != version_word(major, minor)) {
    refuse_invalid(absl::StrCat("the module is corrupt: 0x", absl::Hex(version, absl::kZeroPad8),
                                " is not a SPIR-V version"));
  }
  if (version > version_word(1, 6)) {
    refuse_unsupported(
        absl::StrCat("SPIR-V ", major, ".", minor, " is not supported; Kiln reads 1.0 to 1.6"));
  }
  if (words[kBoundWord] > kMaxIdBound) {
    refuse_over_limit(absl::StrCat("the module's id bound is ", words[kBoundWord],
                                   "; the limit is ", kMaxIdBound));
  }
}

void check_framing(std::span<const uint32_t> words) {
  for (size_t at = kHeaderWords; at < words.size();) {
    const uint32_t size = Instruction(&words[at]).size();
    if (size == 0) {
      refuse_invalid(absl::StrCat("the module is corrupt: the instruction at byte ",
                                  at * sizeof(uint32_t), " has no length"));
    }
    if (size > words.size() - at) {
      refuse_invalid(absl::StrCat("the module is truncated or corrupt: the instruction at byte ",
                                  at * sizeof(uint32_t), " runs past the end of the file"));
    }
    at += size;
  }
}

}  // namespace

std::vector<uint32_t> read_words(std::string_view bytes) {
  if (bytes.empty()) refuse_invalid("the file is empty");
  if (bytes.size() > kMaxModuleBytes) {
    refuse_over_limit(absl::StrCat("the file has ", bytes.size(), " bytes; a module's limit is ",
                                   kMaxModuleBytes >> 20, " MiB"));
  }
  std::vector<uint32_t> words = starts_as_binary(bytes) ? read_binary(bytes) : read_other(bytes);
  check_header(words);
  check_framing(words);
  return words;
}

}  // namespace kiln::spirv
