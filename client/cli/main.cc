// kiln: the command line.

#include <iostream>

#include "cache/number_flags.h"
#include "client/access/commands.h"
#include "client/cli/command_line.h"
#include "client/cli/print.h"
#include "client/mesa/commands.h"
#include "compiler_core/targets/presets.h"
#include "deploy/manual/manual.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

deploy::Manual manual() {
  deploy::Manual manual{.section = 1, .last_sections = R"(.SH EXIT STATUS
0 if nothing failed, 1 if anything did, and 2 for an unknown or missing flag.
.SH SEE ALSO
.BR kilnd (8),
and the manual in
.IR /usr/share/doc/kiln .
)"};
  for (const auto& presets : {list_host_presets(), list_presets()}) {
    for (const Preset& preset : presets)
      manual.suggestions["target"].push_back(preset.target.name());
  }
  return manual;
}

// False if a command was given. CLI11 would say that none was, even after a misspelt one.
bool explain_missing_command(const CLI::App& program) {
  const CLI::App* last = &program;
  while (!last->get_subcommands().empty()) last = last->get_subcommands().front();
  if (last->get_require_subcommand_min() == 0) return false;
  const std::vector<std::string> words = last->remaining();
  print_log(words.empty()
                ? program.help()
                : "kiln: there is no command '" + words.front() + "'; --help lists them\n");
  return true;
}

}  // namespace

CLI::Validator utf8() {
  return {[](const std::string& text) { return protocol::is_utf8(text) ? "" : "is not UTF-8"; },
          ""};
}

CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                            std::vector<std::string>& values, const std::string& description) {
  return app.add_option(name, values, description)->allow_extra_args(false);
}

CommandLine::CommandLine() {
  app_.set_version_flag("--version", "kiln " KILN_VERSION);
  app_.require_subcommand(1);
  declare_daemon(app_)->envname("KILN_SERVER");
  app_.get_option("--title")->envname("KILN_TITLE");
  add_shader_commands(*this);
  add_fleet_commands(*this);
  add_mesa_commands(*this);
  add_access_commands(*this);
  cache::read_numbers_strictly(app_);
}

Exit CommandLine::run(int argc, char** argv) {
  if (deploy::asks_for_manual(argc, argv)) {
    std::cout << answer_from_manual(app_, manual(), argc, argv);
    return Exit::kSuccess;
  }
  try {
    app_.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr && explain_missing_command(app_))
      return Exit::kUsage;
    return app_.exit(error) == 0 ? Exit::kSuccess : Exit::kUsage;
  }
  absl::StatusOr<Exit> exit = chosen_();
  if (!std::cout.flush()) exit = absl::UnavailableError("cannot write to standard output");
  if (exit.ok()) return *exit;
  print_error(exit.status());
  return Exit::kFailure;
}

CLI::App& CommandLine::add_command(const std::string& name, const std::string& description) {
  const size_t space = name.find(' ');
  if (space == std::string::npos) return *app_.add_subcommand(name, description)->group(group_);
  CLI::App* const parent = app_.get_subcommand(name.substr(0, space));
  return *parent->add_subcommand(name.substr(space + 1), description)->group("Commands");
}

CLI::Option* CommandLine::declare_daemon(CLI::App& app) {
  app.add_option("--title", daemon_.title, "Whose shaders these are; default: \"default\"")
      ->check(utf8())
      ->type_name("NAME");
  // Through the environment, so that the game of `kiln exec` has it too.
  const auto set_credentials = [](const std::string& folder) {
    setenv("KILN_CREDENTIALS", folder.c_str(), 1);
  };
  app.add_option_function<std::string>(
         "--credentials", set_credentials,
         "A folder with your token and the server's authority; default: KILN_CREDENTIALS")
      ->type_name("DIR");
  return app
      .add_option("--server", daemon_.server,
                  "unix:PATH, or HOST:PORT[,HOST:PORT...]; default: your own daemon")
      ->type_name("ADDR");
}

}  // namespace kiln::cli

int main(int argc, char** argv) {
  return static_cast<int>(kiln::cli::CommandLine().run(argc, argv));
}
