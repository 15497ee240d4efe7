// Reads the text that Mesa prints of Haswell's code.

#pragma once

#include <absl/strings/str_split.h>

#include <cctype>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cache/hex.h"

namespace kiln::intel {

// With INTEL_DEBUG=hex, each instruction begins with its bytes.
struct Listing {
  explicit Listing(const std::string& text) {
    std::string statement;
    for (std::string line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
      if (line.starts_with("LABEL")) {
        labels[line.substr(0, line.find(':'))] = statements.size();
        continue;
      }
      if (statement.empty() &&
          (line.find('(') == std::string::npos || line.find("RANGE") != std::string::npos))
        continue;
      for (; line.size() > 2 && line[2] == ' ' && std::isxdigit(line[0]) != 0; line.erase(0, 3))
        code += cache::bytes_of_hex(line.substr(0, 2)).value();
      statement += " " + line;
      if (line.ends_with("};")) statements.push_back(std::exchange(statement, {}));
    }
  }

  std::string code;
  std::vector<std::string> statements;
  std::map<std::string, size_t> labels;
};

}  // namespace kiln::intel
