// How the flags of every program read numbers and sizes.

#pragma once

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <functional>
#include <string>

#include "cache/byte_count.h"

namespace kiln::cache {

// A transform. CLI11 alone takes 010 for eight, and -1 or 2^64 for the largest number there is.
inline CLI::Validator whole_number() {
  return {[](std::string& text) -> std::string {
            uint64_t number = 0;
            const bool is_read = absl::StartsWithIgnoreCase(text, "0x")
                                     ? absl::SimpleHexAtoi(text, &number)
                                     : absl::SimpleAtoi(text, &number);
            if (!is_read) return "'" + text + "' is not a whole number, from 0 and under 2^64";
            text = std::to_string(number);
            return "";
          },
          ""};
}

// Call it once all flags and commands are declared. It knows a flag by its type in the help, so
// one of whole numbers that shows none of INT, UINT and N must take `whole_number` itself.
inline void read_numbers_strictly(CLI::App& app) {
  // NaN passes every check of a range.
  const auto refuse_nan = [](const std::string& text) -> std::string {
    double number = 0;
    const bool is_nan = absl::SimpleAtod(text, &number) && std::isnan(number);
    return is_nan ? "'" + text + "' is not a number" : "";
  };
  for (CLI::Option* const flag : app.get_options()) {
    std::string type = flag->get_type_name();
    type = type.substr(0, type.find(':'));
    if (type == "INT" || type == "UINT" || type == "N") flag->transform(whole_number());
    if (type == "FLOAT" || type == "SECONDS" || type == "DAYS") flag->check(refuse_nan);
  }
  for (CLI::App* const command : app.get_subcommands(std::function<bool(CLI::App*)>()))
    read_numbers_strictly(*command);
}

// It takes the like of 1.5GB.
CLI::Option* add_size(CLI::App& app, const std::string& name, auto& bytes,
                      const std::string& description) {
  const auto set = [name, &bytes](const std::string& text) {
    const std::optional<uint64_t> count = parse_byte_count(text);
    if (!count)
      throw CLI::ValidationError(name, "'" + text + "' is not a size such as 500MB or 1.5GiB");
    const uint64_t size = *count;
    bytes = size;
  };
  return app.add_option_function<std::string>(name, set, description)->type_name("SIZE");
}

}  // namespace kiln::cache
