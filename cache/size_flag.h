// A flag that takes the like of 1.5GB, for kiln and kilnd.

#pragma once

#include <CLI/CLI.hpp>

#include "cache/byte_count.h"

namespace kiln::cache {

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
