// The flags of `kiln`. Only the files that include this know CLI11, which is slow to compile.

#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>

#include "client/cli/commands.h"

namespace kiln::cli {

class CommandLine {
 public:
  CommandLine();

  Exit run(int argc, char** argv);

  // Commands that are added from now on come under this heading in the help, or are left out of it.
  void begin_group(std::string heading) { group_ = std::move(heading); }

  // A word that only leads to others. Add them by both names, as in "token create".
  void add_parent(const std::string& name, const std::string& description) {
    add_command(name, description).require_subcommand(1);
  }

  // The command's flags are those that `declare(CLI::App&, Flags&)` gives it. If there is a
  // `check_usage(const Flags&)`, it may throw a CLI::ParseError.
  template <typename Flags>
  void add(const std::string& name, const std::string& description,
           absl::StatusOr<Exit> (&command)(const DaemonFlags&, const Flags&)) {
    const auto flags = std::make_shared<Flags>();
    CLI::App& app = add_command(name, description);
    declare(app, *flags);
    declare_daemon(app);
    app.callback([this, flags, &command] {
      if constexpr (requires { check_usage(*flags); }) check_usage(*flags);
      chosen_ = [this, flags, &command] { return command(daemon_, *flags); };
    });
  }

 private:
  CLI::App& add_command(const std::string& name, const std::string& description);
  // These may come before the command or after it. Returns the --server flag.
  CLI::Option* declare_daemon(CLI::App& app);

  CLI::App app_{"Kiln compiles shaders ahead of time, and serves the results.", "kiln"};
  DaemonFlags daemon_;
  std::string group_;
  std::function<absl::StatusOr<Exit>()> chosen_;
};

CLI::Validator utf8();
// One value for each use of the flag, so that it does not swallow the paths after it.
CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                            std::vector<std::string>& values, const std::string& description);
// Both return the --target flag.
CLI::Option* declare_targets(CLI::App& app, std::vector<std::string>& targets);
CLI::Option* declare_shader(CLI::App& app, ShaderFlags& flags);
void require_target_or_manifest(const ShaderFlags& flags, const std::vector<std::string>& paths);
CLI::Option* declare_device_folder(CLI::App& app, std::string& folder);
void declare(CLI::App& app, ListFlags& flags);

void add_shader_commands(CommandLine& line);
void add_fleet_commands(CommandLine& line);

}  // namespace kiln::cli
