// `kiln releases`, `channel`, `withdraw` and `keys`.

#include "client/cli/releases.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <iostream>

#include "client/cli/ask.h"
#include "client/cli/print.h"
#include "client/cli/table.h"
#include "client/releases.h"

namespace kiln::cli {

void print_releases(std::span<const v1::Release> releases, const ListFlags& flags) {
  const bool shows_captures = flags.json || std::ranges::any_of(releases, &v1::Release::captured);
  std::vector<TableRow> rows;
  for (v1::Release release : releases) {
    // One for Mesa's drivers may wait for its first device.
    if (release.builds().empty()) release.add_builds();
    for (const v1::Release::Build& build : release.builds()) {
      rows.push_back(
          {{"release", release.name()},
           {"published", format_time(release.published())},
           {"target", build.target()},
           {"binaries", build.binaries()},
           {"failures", build.failures()},
           {"bytes", ByteCount{build.edition().blob_bytes()}},
           {"channels", std::vector(release.channels().begin(), release.channels().end())}});
      if (shows_captures) rows.back().emplace_back("captured", release.captured());
    }
  }
  (flags.json ? print_json_lines : print_columns)(rows);
}

absl::Status move_channel(client::Connection& connection, const DaemonFlags& daemon,
                          const ChannelFlags& flags) {
  v1::MoveChannelRequest request;
  request.set_title(daemon.title);
  request.set_channel(flags.channel);
  request.set_release(flags.release);
  return connection.ask<v1::Pointer>(request).status();
}

absl::StatusOr<Exit> releases(const DaemonFlags& daemon, const ListFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  const absl::StatusOr<std::vector<v1::Release>> listed =
      client::list_releases(**connection, daemon.title);
  if (!listed.ok()) return listed.status();
  if (listed->empty() && !flags.json) std::cout << "The title has no release.\n";
  print_releases(*listed, flags);
  return Exit::kSuccess;
}

absl::StatusOr<Exit> channel(const DaemonFlags& daemon, const ChannelFlags& flags) {
  const auto connection = client::Connection::open(daemon.server);
  if (!connection.ok()) return connection.status();
  if (absl::Status status = move_channel(**connection, daemon, flags); !status.ok()) return status;
  std::cout << printable(flags.channel + " points to " + flags.release + "\n");
  return Exit::kSuccess;
}

absl::StatusOr<Exit> withdraw(const DaemonFlags& daemon, const WithdrawFlags& flags) {
  v1::WithdrawRequest request;
  request.set_title(daemon.title);
  request.set_release(flags.release);
  const absl::StatusOr<v1::Release> release = ask<v1::Release>(daemon, request);
  if (!release.ok()) return release.status();
  std::cout << printable(release->name() + " is withdrawn\n");
  return Exit::kSuccess;
}

absl::StatusOr<Exit> keys(const DaemonFlags& daemon, const KeysFlags& flags) {
  v1::ManageKeysRequest request;
  if (flags.add) request.set_add(true);
  if (flags.retire) {
    const absl::StatusOr<cache::PublicKey> key = cache::PublicKey::from_hex(*flags.retire);
    if (!key.ok()) return key.status();
    request.set_retire(key->bytes());
  }
  const absl::StatusOr<v1::Keys> listed = ask<v1::Keys>(daemon, request);
  if (!listed.ok()) return listed.status();
  for (const std::string& key : listed->keys()) std::cout << absl::BytesToHexString(key) << '\n';
  return Exit::kSuccess;
}

}  // namespace kiln::cli
