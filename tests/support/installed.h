// Finds the programs without which a test is skipped.

#pragma once

#include <string>

#include "tests/support/program.h"

namespace kiln::test {

// Empty unless it is on PATH.
inline std::string installed_program(const std::string& name) {
  const std::string line = run_program({"sh", "-c", R"(command -v "$0")", name}).out;
  return line.substr(0, line.find('\n'));
}

inline bool has_program(const std::string& name) { return !installed_program(name).empty(); }

}  // namespace kiln::test
