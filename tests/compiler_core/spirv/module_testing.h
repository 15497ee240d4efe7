// What the tests of reading, normalising and validating share.

#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// Additions to the assembly text of an empty compute shader, `%main`. It has the types %void,
// %bool, %uint and %float, the constants %true, %one and %two, and %cell, a pointer to a local
// %uint.
struct Parts {
  std::string version = "1.3";
  std::string preamble;
  std::string interface;
  std::string annotations;
  std::string declarations;
  // Follows the label %entry, and is followed by OpReturn.
  std::string body;
};
std::string shader_text(const Parts& parts);

// The file that an assembler makes of the text, with nothing stripped or repaired.
std::string binary_of(std::string_view text);
std::string bytes_of(const std::vector<uint32_t>& words);

// The first error from normalising and validating.
absl::Status verdict(std::string_view bytes);
// Throws unless the verdict is good.
Module accepted(std::string_view bytes);

std::vector<Instruction> find_all(const Module& module, spv::Op op);

testing::Matcher<absl::Status> is_refused(absl::StatusCode code, const std::string& phrase);
inline testing::Matcher<absl::Status> is_invalid(const std::string& phrase) {
  return is_refused(absl::StatusCode::kInvalidArgument, phrase);
}
inline testing::Matcher<absl::Status> is_unsupported(const std::string& phrase) {
  return is_refused(absl::StatusCode::kUnimplemented, phrase);
}

}  // namespace kiln::spirv
