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
  // Linux may share the cores evenly between sessions, so a priority counts only within one.
  bool stays_in_session = false;
};

// The process gets a group of its own, so Ctrl-C in the caller's terminal does not reach it.
absl::StatusOr<pid_t> spawn(Launch launch);

// As exec(3) takes its arguments: they point into the strings, and a null follows the last.
inline std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// The program called `name` in the folder of the running one.
std::filesystem::path sibling_program(std::string_view name);

}  // namespace kiln::cache
