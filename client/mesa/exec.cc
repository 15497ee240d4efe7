// `kiln exec`. Nothing that goes wrong with the cache or the capture keeps the game from starting.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>

#include "cache/process.h"
#include "client/cli/print.h"
#include "client/mesa/captures.h"
#include "client/mesa/commands.h"
#include "client/mesa/databases.h"
#include "client/mesa/targets.h"
#include "vulkan/layer/names.h"

namespace kiln::cli {
namespace {

// As a shell's.
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

void append_to_list(const char* variable, const std::string& item) {
  const char* const held = getenv(variable);
  const std::string list = held == nullptr ? "" : held;
  const std::vector<std::string> items = absl::StrSplit(list, ':');
  if (std::ranges::count(items, item) == 0)
    setenv(variable, (list.empty() ? item : list + ":" + item).c_str(), 1);
}

absl::StatusOr<std::vector<v1::DriverProfile>> own_profiles() {
  absl::StatusOr<mesa::Description> machine = describe_machine();
  if (!machine.ok()) return machine.status();
  return std::move(machine->profiles);
}

absl::Status use_databases(const device::Folder& folder, const cache::Title& title,
                           const absl::StatusOr<std::vector<v1::DriverProfile>>& profiles) {
  if (!profiles.ok()) return profiles.status();
  const auto variables = device::database_environment(folder, title, *profiles);
  if (!variables.ok()) return variables.status();
  for (const auto& [name, value] : *variables) setenv(name.c_str(), value.c_str(), 1);
  return absl::OkStatus();
}

absl::Status use_layer(const device::Folder& folder, const cache::Title& title) {
  const std::filesystem::path manifests =
      cache::sibling_program(vulkan::kLayerFolder).lexically_normal();
  // A loader that cannot find a layer may refuse to start the game.
  if (std::error_code error; !std::filesystem::is_directory(manifests, error))
    return cache::about(manifests, absl::NotFoundError("the capture layer is not installed"));
  const absl::StatusOr<std::filesystem::path> captures = device::open_capture_folder(folder, title);
  if (!captures.ok()) return captures.status();
  setenv(vulkan::kCaptureFolderVariable, captures->c_str(), 1);
  append_to_list("VK_INSTANCE_LAYERS", vulkan::kLayerName);
  // The loader ignores the second if the first is set.
  append_to_list(getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
                 manifests);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Exit> exec(const DaemonFlags& daemon, const ExecFlags& flags) {
  const absl::StatusOr<cache::Title> title = cache::Title::parse(daemon.title);
  if (!title.ok()) return title.status();
  const bool is_own =
      flags.targets.empty() || flags.targets == std::vector{std::string(kMesaTarget)};
  const auto profiles = is_own ? own_profiles() : read_profiles(flags.targets);
  if (!is_own && !profiles.ok()) return profiles.status();

  const absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device_folder);
  const absl::Status cached =
      folder.ok() ? use_databases(*folder, *title, profiles) : folder.status();
  if (!cached.ok()) print_error(cache::about("starting with no synced cache", cached));
  if (flags.capture) {
    const absl::Status recording = folder.ok() ? use_layer(*folder, *title) : folder.status();
    if (!recording.ok()) print_error(cache::about("starting with no capture", recording));
  }

  std::vector<std::string> words = flags.command;
  execvp(words.front().c_str(), cache::pointers_to(words).data());
  const int cause = errno;
  print_error(cache::about(words.front(), absl::ErrnoToStatus(cause, "cannot run")));
  _exit(cause == ENOENT ? kNotFound : kCannotRun);
}

}  // namespace kiln::cli
