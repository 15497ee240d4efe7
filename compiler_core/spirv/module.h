// A SPIR-V module in normal form: the only form that Kiln hashes, validates and compiles.

#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/support/stage.h"

namespace kiln::spirv {

// A result id.
enum class Id : uint32_t {};
// The number in a SpecId decoration.
enum class SpecId : uint32_t {};

struct EntryPoint {
  std::string name;
  Stage stage;
};

struct SpecConstant {
  enum class Kind : uint8_t { kBool, kSigned, kUnsigned, kFloat };

  SpecId id;
  Kind kind;
  uint8_t bits;
  uint64_t default_value;
};

// The bits of each constant that is given a value, zero-extended.
using Specialisation = std::map<SpecId, uint64_t>;

// What the file said and the normal form leaves out. It belongs to one raw module, so it may go
// into diagnostics but never into a compiled result.
struct Origin {
  // The file's own number for each id of the normal form.
  std::vector<Id> ids;
  // From OpName, by id of the normal form.
  std::map<Id, std::string> names;
};

struct Module {
  // Little-endian, with a header. Debug and non-semantic instructions, decoration groups, and
  // unused types and constants are gone. Ids are numbered densely in order of definition.
  std::vector<uint32_t> words;
  std::vector<EntryPoint> entry_points;
  std::vector<SpecConstant> spec_constants;
  Origin origin;
};

// Reads a file's bytes: SPIR-V of either byte order, or its assembly text. Modules that differ only
// in debug text, id numbers or interface order get the same words, and slips that drivers accept
// are repaired. For anything that is not SPIR-V, the error says what it is.
absl::StatusOr<Module> normalise(std::string_view bytes);

// Errors name ids as the file does.
absl::Status validate(const Module& module);

// Reads values as users type them ("7", "-1", "0x10", "0.5", "true"), by each constant's type. Ids
// that the module lacks and values equal to the default are dropped, so equal compiles look equal.
absl::StatusOr<Specialisation> parse_specialisation(const std::vector<SpecConstant>& constants,
                                                    const std::map<SpecId, std::string>& values);

}  // namespace kiln::spirv
