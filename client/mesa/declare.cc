// The flags of the commands in commands.h.

#include "client/cli/command_line.h"
#include "client/mesa/commands.h"

namespace kiln::cli {

void declare(CLI::App& app, DescribeFlags& flags) {
  app.add_option("--driver", flags.driver, "This driver's profile; default: the first GPU's")
      ->check(CLI::IsMember({"anv", "hasvk", "panvk", "lavapipe"}))
      ->type_name("NAME");
  app.add_option("--out", flags.out, "Write it here; default: standard output")->type_name("FILE");
}

void declare(CLI::App& app, AddDeviceFlags& flags) {
  app.add_option("FILE", flags.paths, "A profile from `device describe`")->required();
}

void declare(CLI::App& app, RetireDeviceFlags& flags) {
  app.add_option("PROFILE", flags.profile, "As `device list` shows it, or its file")->required();
}

void declare(CLI::App& app, ForgetFlags& flags) {
  app.add_option("RELEASE", flags.release, "A release, or a channel")->required()->check(utf8());
}

void declare(CLI::App& app, ExecFlags& flags) {
  app.add_option("COMMAND", flags.command, "The game and its arguments")->required();
  add_repeatable(app, "--target", flags.targets, "A driver profile; default: this machine's")
      ->type_name("FILE");
  declare_device_folder(app, flags.device_folder);
  app.add_flag("--capture", flags.capture, "Record its pipelines, for the next sync to send");
  // All that follows the game's name is the game's.
  app.positionals_at_end();
}

void add_mesa_commands(CommandLine& line) {
  line.begin_group("For stock Mesa");
  line.add_parent("device", "Describe this machine's driver, or manage the fleet's");
  line.add("device describe", "Write the profile of this machine's Mesa driver", describe_device);
  line.add("device add", "Register profiles, and build each channel's release for them",
           add_devices);
  line.add("device list", "List the title's profiles, and what the farm lacks for them",
           list_devices);
  line.add("device retire", "Remove a profile, and let its entries be collected", retire_device);
  line.add("forget", "Drop the pipelines that devices have sent for a release", forget);
  line.add("exec", "Run a game with the synced entries in Mesa's cache", exec);
}

}  // namespace kiln::cli
