// What an ELF library says of its own build.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::mesa {

struct LibraryInfo {
  std::string architecture;
  // In hex. Empty if it was linked without one.
  std::string build_id;
};

// Nothing unless the file is a library for x86-64 or AArch64.
std::optional<LibraryInfo> read_library(const std::filesystem::path& path);

// The first library in this process whose file's name starts with `prefix`.
std::optional<std::filesystem::path> loaded_library(std::string_view prefix);

std::string to_hex(std::string_view bytes);

}  // namespace kiln::mesa
