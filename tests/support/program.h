// Runs other programs from tests.

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.h"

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

// The same, for a program that runs beside the test. Killed on destruction if it still runs.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const Environment& environment = {});
  ~Process();

  pid_t pid() const { return pid_.value(); }
  // What it has written so far.
  std::string out() const { return read_file(outputs_ / "out"); }
  std::string err() const { return read_file(outputs_ / "err"); }

  ProgramResult wait();
  ProgramResult stop(int signal);

 private:
  TempDir outputs_;
  std::optional<pid_t> pid_;
};

}  // namespace kiln::test
