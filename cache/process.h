// Starting other programs.

#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cache {

struct Launch {
  // The first is the program's path.
  std::vector<std::string> arguments;
  // The descriptors that become its standard streams. It inherits no others.
  int input;
  int output;
  int errors;
  // Default: the caller's.
  std::filesystem::path working_folder;
};

// The process gets a session of its own, so Ctrl-C in the caller's terminal does not reach it.
absl::StatusOr<pid_t> spawn(Launch launch);

// The program called `name` in the folder of the running one.
std::filesystem::path sibling_program(std::string_view name);

}  // namespace kiln::cache
