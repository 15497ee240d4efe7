// Reading what `kiln compile --json` and `kiln fetch --json` print.

#pragma once

#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/daemon.h"

namespace kiln::test {

inline std::vector<nlohmann::json> json_lines(const ProgramResult& finished) {
  std::vector<nlohmann::json> lines;
  std::istringstream output(finished.out);
  for (std::string line; std::getline(output, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

// One string field of every line.
inline std::vector<std::string> column(const ProgramResult& finished, const std::string& field) {
  std::vector<std::string> values;
  for (const nlohmann::json& line : json_lines(finished)) values.push_back(line.at(field));
  return values;
}

}  // namespace kiln::test
