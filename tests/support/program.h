// Runs other programs from tests.

#pragma once

#include <map>
#include <string>
#include <vector>

namespace kiln::test {

struct ProgramResult {
  // As a shell reports it: 128 plus the signal's number if one ended the program.
  int exit_code = 0;
  std::string out;
  std::string err;
};

using Environment = std::map<std::string, std::string>;

// Waits for the program, which is looked up in PATH and gets empty input. No shell reads the
// arguments. `environment` adds to the test's own. A program that cannot start exits with 126 or
// 127.
ProgramResult run_program(const std::vector<std::string>& command,
                          const Environment& environment = {});

}  // namespace kiln::test
