// What kilnd is told, by its flags and its configuration file.

#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>

#include "server/daemon.h"

namespace kiln::server {

using Seconds = std::chrono::duration<double>;

struct Config {
  DaemonOptions daemon;
  std::optional<Seconds> idle_exit;
  Seconds drain_time{10};
  std::string log_level = "info";
  std::string log_format = "text";
};

// The program has printed its help, its version or an error, and ends with this status.
enum class EarlyExit { kSuccess = 0, kUsage = 2 };

std::variant<Config, EarlyExit> read_config(int argc, char** argv);

}  // namespace kiln::server
