// Reads a TOML file as flags: `max-size = "5GB"` is `--max-size 5GB`.

#pragma once

#include <CLI/CLI.hpp>

namespace kiln::server {

// Adds --config. A flag wins over the file. A relative value of a flag whose type name is FILE or
// DIR is taken from the file's folder.
void declare_config_file(CLI::App& app);

}  // namespace kiln::server
