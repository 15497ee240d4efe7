// From what users type to module files and their bytes.

#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "cache/digest.h"

namespace kiln::client {

struct Input {
  // As the user gave it. For a key, its hex digits.
  std::string path;
  // Set if the input is a result's key, not a file.
  std::optional<cache::Digest> key;
  // Why a list or a folder gave no files. It fails as one item, and the rest go on.
  absl::Status problem;
};

// Each path is a module, a folder, or @FILE with one module or folder a line. A folder gives, in
// order and from any depth, the files that end in .spv, .spvasm or .foz or that begin as SPIR-V.
std::vector<Input> expand_paths(const std::vector<std::string>& paths);

// Errors give the cause, and leave it to the caller to name the file.
absl::StatusOr<std::string> read_module(const std::string& path);

}  // namespace kiln::client
