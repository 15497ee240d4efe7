// What `publish` shares with the commands that list releases and move channels.

#pragma once

#include <kiln/v1/releases.pb.h>

#include <span>
#include <vector>

#include "client/cli/fleet_commands.h"

namespace kiln::cli {

// A row for each release and target.
void print_releases(std::span<const v1::Release> releases, const ListFlags& flags);

absl::Status move_channel(client::Connection& connection, const DaemonFlags& daemon,
                          const ChannelFlags& flags);

}  // namespace kiln::cli
