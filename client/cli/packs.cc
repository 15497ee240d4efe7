// The commands of a device that need no daemon: `kiln trust`, `import` and `packs`.

#include <iostream>

#include "cache/key.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/print.h"
#include "client/cli/table.h"

namespace kiln::cli {
namespace {

absl::StatusOr<cache::Trust> read_keys(const std::string& key_or_path) {
  // During a rotation, "$(kiln keys)" is one word of two lines.
  cache::Trust spelt = cache::Trust::parse(key_or_path).value_or(cache::Trust());
  if (spelt != cache::Trust()) return spelt;
  if (std::error_code error; !std::filesystem::exists(key_or_path, error)) {
    return absl::InvalidArgumentError("'" + key_or_path + "' is neither 64 hex digits nor a file");
  }
  absl::StatusOr<cache::Trust> given = cache::Trust::read(key_or_path);
  if (!given.ok() || *given != cache::Trust()) return given;
  return absl::InvalidArgumentError(key_or_path + ": the file has no key");
}

}  // namespace

absl::StatusOr<Exit> trust(const DaemonFlags& /*daemon*/, const TrustFlags& flags) {
  const absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device.folder);
  if (!folder.ok()) return folder.status();
  const auto lock = flags.keys.empty() ? cache::Descriptor() : folder->lock();
  if (!lock.ok()) return lock.status();
  absl::StatusOr<cache::Trust> pinned = folder->read_trust();
  if (!pinned.ok()) return pinned.status();

  for (const std::string& argument : flags.keys) {
    absl::StatusOr<cache::Trust> given = read_keys(argument);
    if (!given.ok()) return given.status();
    if (flags.retire) given->retired.merge(given->keys);
    for (const cache::PublicKey& key : given->keys) {
      if (!pinned->retired.contains(key)) continue;
      return absl::FailedPreconditionError("the key " + key.hex() + " has been retired");
    }
    pinned->merge(*given);
  }
  if (!flags.keys.empty()) {
    if (absl::Status status = folder->write_trust(*pinned); !status.ok()) return status;
  }
  std::cout << pinned->text();
  return Exit::kSuccess;
}

absl::StatusOr<Exit> import_pack(const DaemonFlags& /*daemon*/, const ImportFlags& flags) {
  const absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device.folder);
  if (!folder.ok()) return folder.status();
  const absl::StatusOr<v1::Edition> edition =
      device::import_pack(*folder, flags.path, flags.device.budget);
  if (!edition.ok()) return edition.status();
  std::cout << printable(edition->release() + " of " + edition->title() + " for " +
                         cache::describe_target(edition->target()) + " is in use\n");
  return Exit::kSuccess;
}

absl::StatusOr<Exit> packs(const DaemonFlags& /*daemon*/, const PacksFlags& flags) {
  const absl::StatusOr<device::Folder> folder = device::Folder::at(flags.device.folder);
  if (!folder.ok()) return folder.status();

  Exit exit = Exit::kSuccess;
  std::vector<TableRow> rows;
  const std::vector<std::filesystem::path> named(flags.paths.begin(), flags.paths.end());
  for (const std::filesystem::path& path : named.empty() ? folder->pack_paths() : named) {
    const absl::StatusOr<cache::Pack> pack = folder->open_pack(path);
    const absl::Status status =
        pack.ok() ? cache::about(path, pack->file().check_whole()) : pack.status();
    if (!status.ok()) {
      print_error(status);
      exit = Exit::kFailure;
      continue;
    }
    rows.push_back({{"title", pack->edition().title()},
                    {"release", pack->edition().release()},
                    {"target", cache::describe_target(pack->edition().target())},
                    {"bytes", ByteCount{pack->file().bytes().size()}},
                    {"path", path.string()}});
  }
  (flags.json ? print_json_lines : print_columns)(rows);
  return exit;
}

}  // namespace kiln::cli
