// The flags of the commands in fleet_commands.h.

#include <absl/strings/match.h>

#include "cache/number_flags.h"
#include "client/cli/command_line.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/report_commands.h"
#include "client/cli/upkeep_commands.h"

namespace kiln::cli {
namespace {

CLI::Option* as_name(CLI::Option* option) {
  const CLI::Validator not_empty([](std::string& text) { return text.empty() ? "is empty" : ""; },
                                 "");
  return option->check(utf8() & not_empty)->type_name("NAME");
}

CLI::Option* add_name(CLI::App& app, const std::string& flag, std::string& name,
                      const std::string& description) {
  return as_name(app.add_option(flag, name, description));
}

// Whether a word is a file of shaders or a folder, which nobody means as a name.
bool is_input(const std::string& word) {
  const auto has_ending = [&](const char* ending) {
    return absl::EndsWithIgnoreCase(word, ending);
  };
  std::error_code error;
  return std::ranges::any_of(std::array{"/", ".spv", ".spvasm", ".cl", ".foz", ".toml"},
                             has_ending) &&
         std::filesystem::exists(word, error);
}

void declare_edition(CLI::App& app, EditionFlags& flags) {
  declare_targets(app, flags.targets)
      ->required()
      ->description("Presets, descriptor or profile files, or mesa for this machine's driver");
  add_name(app, "--release", flags.release, "This release, in place of a channel's")
      ->excludes(add_name(app, "--channel", flags.channel, "Default: stable"));
}

void declare_budget(CLI::App& app, DeviceFlags& flags) {
  cache::add_size(app, "--budget", flags.budget,
                  "The most that the folder may hold, such as 500MB");
}

// Returns the --target flag. The others say what to make of paths, so they are refused without any.
CLI::Option* declare_shader_of(CLI::App& app, CLI::Option* paths, ShaderFlags& flags) {
  const auto earlier = std::ssize(app.get_options());
  CLI::Option* const target = declare_shader(app, flags);
  const std::vector<CLI::Option*> options = app.get_options();
  for (CLI::Option* const option : std::span(options).subspan(earlier)) {
    if (option != target) option->needs(paths);
  }
  return target;
}

}  // namespace

void declare(CLI::App& app, PublishFlags& flags) {
  add_name(app, "RELEASE", flags.release, "The release's name")->required();
  CLI::Option* const paths =
      app.add_option("PATH", flags.paths, "As for compile; with none, adds targets to the release");
  declare_shader_of(app, paths, flags.shader);
  as_name(add_repeatable(app, "--channel", flags.channels, "Then move this channel to the release"))
      ->delimiter(',');
  app.add_flag("--allow-failures", flags.allow_failures, "Leave out what does not compile");
  app.add_flag("--verify", flags.verify, "Run each new binary against the interpreter first");
  app.add_flag("--empty", flags.empty, "With no PATH: a release for devices' captures to fill")
      ->excludes(paths);
  app.add_flag("--json", flags.json, "Print JSON");
}

void check_usage(const PublishFlags& flags) {
  if (is_input(flags.release)) {
    throw CLI::ValidationError("RELEASE",
                               "'" + flags.release + "' is a path; the release's name comes first");
  }
  require_target_or_manifest(flags.shader, flags.paths);
}

void declare(CLI::App& app, ChannelFlags& flags) {
  add_name(app, "CHANNEL", flags.channel, "Such as stable")->required();
  add_name(app, "RELEASE", flags.release, "Newer or older than its last")->required();
}

void declare(CLI::App& app, WithdrawFlags& flags) {
  add_name(app, "RELEASE", flags.release, "No channel may point to it")->required();
}

void declare(CLI::App& app, KeysFlags& flags) {
  app.add_option("--retire", flags.retire, "Stop signing with this key, and have devices unpin it")
      ->type_name("KEY")
      ->excludes(app.add_flag("--add", flags.add, "Make a key, which signs beside the others"));
}

void declare(CLI::App& app, SyncFlags& flags) {
  declare_edition(app, flags.edition);
  declare_device_folder(app, flags.device.folder);
  declare_budget(app, flags.device);
  app.add_option("--every", flags.every, "Keep running, and sync about this often")
      ->check(CLI::Range(0.01, 1e7).description(""))
      ->type_name("SECONDS");
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, ExportFlags& flags) {
  declare_edition(app, flags.edition);
  app.add_option("--out", flags.out, "The pack to write")->required()->type_name("FILE");
}

void declare(CLI::App& app, ImportFlags& flags) {
  app.add_option("FILE", flags.path, "A pack from export")->required();
  declare_device_folder(app, flags.device.folder);
  declare_budget(app, flags.device);
}

void declare(CLI::App& app, TrustFlags& flags) {
  CLI::Option* const keys = app.add_option("KEY", flags.keys, "In hex, or a file with one a line");
  app.add_flag("--retire", flags.retire, "Unpin them for good")->needs(keys);
  declare_device_folder(app, flags.device.folder);
}

void declare(CLI::App& app, PacksFlags& flags) {
  app.add_option("FILE", flags.paths, "Default: the device's packs");
  declare_device_folder(app, flags.device.folder);
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, CostFlags& flags) {
  add_name(app, "RELEASE", flags.release, "A release, or a channel")->required();
  declare_targets(app, flags.targets)->description("Default: all of the release's");
  add_repeatable(app, "--budget", flags.budgets,
                 "Fail past this, such as spills=0, cycles=+5% or download=10MB")
      ->type_name("RULE");
  app.add_option("--top", flags.top, "Rows for each target, or 0 for all; default: 20")
      ->type_name("N");
  app.add_flag("--json", flags.json, "Print JSON");
  app.add_option("--html", flags.html, "Also write a page with charts")->type_name("FILE");
}

void declare(CLI::App& app, DiffFlags& flags) {
  add_name(app, "EARLIER", flags.earlier, "A release, or a channel")->required();
  declare(app, flags.costs);
}

void declare(CLI::App& app, WhyFlags& flags) {
  CLI::Option* const paths = app.add_option("PATH", flags.paths, "As for compile");
  app.add_flag("--recent", flags.recent, "The misses that devices have reported, in place of paths")
      ->excludes(declare_shader_of(app, paths, flags.shader));
  add_name(app, "--release", flags.release, "Look in this release or channel, not the store");
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, CollectFlags& flags) {
  cache::add_size(app, "--budget", flags.budget,
                  "The most that the store's files may take, such as 5GB")
      ->required();
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, PurgeFlags& flags) {
  CLI::App& subjects =
      *app.add_option_group("Subjects", "What of the title's to remove")->require_option(1);
  CLI::Option* const keys =
      add_repeatable(subjects, "--key", flags.keys, "This result")->type_name("HEX");
  subjects
      .add_option("--compiler", flags.compiler,
                  "The results of the compiler whose identity starts so")
      ->type_name("HEX");
  subjects.add_flag("--other-compilers", flags.other_compilers,
                    "Those of every compiler but the daemon's");
  CLI::Option* const all = subjects.add_flag("--all", flags.all, "All results and modules");
  app.add_flag("--releases", flags.releases, "With --all: the releases and channels too")
      ->needs(all);
  app.add_flag("--all-titles", flags.all_titles, "With a compiler: in every title")
      ->excludes(keys, all);
  app.add_flag("--json", flags.json, "Print JSON");
}

void declare(CLI::App& app, CheckFlags& flags) {
  app.add_flag("--repair", flags.repair, "Drop what is damaged, so that it is compiled again");
}

void declare(CLI::App& app, BackupFlags& flags) {
  app.add_option("FILE", flags.path, "The file to write")->required();
}

void declare(CLI::App& app, RestoreFlags& flags) {
  app.add_option("FILE", flags.path, "A file from backup")->required();
  app.add_flag("--replace-keys", flags.replace_keys,
               "Take its keys, even if the daemon's are in use");
}

void add_fleet_commands(CommandLine& line) {
  line.begin_group("On the farm");
  line.add("publish", "Make a release of shaders, or add targets to one", publish);
  line.add("releases", "List a title's releases and channels", releases);
  line.add("channel", "Point a channel at a release", channel);
  line.add("report", "Show what a release's shaders cost", report_costs);
  line.add("diff", "Show what got better or worse between two releases", diff);
  line.add("why", "Say how a request differs from the nearest result", why);
  line.add("withdraw", "Let a release be collected", withdraw);
  line.add("export", "Write a release as one pack file", export_pack);
  line.add("keys", "List or rotate the daemon's signing keys", keys);

  line.begin_group("On a device");
  line.add("trust", "Pin the keys whose releases this device takes, or list them", trust);
  line.add("sync", "Download what has changed in a release, and switch to it", sync);
  line.add("import", "Switch to the release in a pack file", import_pack);
  line.add("packs", "List packs, and check every byte of them", packs);

  line.begin_group("Keeping the store");
  line.add("gc", "Remove what was used longest ago, but nothing of a release", collect);
  line.add("purge", "Remove results by key, title or compiler", purge);
  line.add("fsck", "Check every row and reference", check);
  line.add("backup", "Write the store and the signing keys to a file", backup);
  line.add("restore", "Add what the store lacks from a backup", restore);
}

}  // namespace kiln::cli
