// The commands that publish releases and bring them to devices.

#pragma once

#include "client/cli/commands.h"
#include "client/device/sync.h"

namespace kiln::cli {

struct PublishFlags {
  std::string release;
  // None, to add targets to the release.
  std::vector<std::string> paths;
  ShaderFlags shader;
  std::vector<std::string> channels;
  bool allow_failures = false;
  bool verify = false;
  bool empty = false;
  bool json = false;
};
absl::StatusOr<Exit> publish(const DaemonFlags& daemon, const PublishFlags& flags);

absl::StatusOr<Exit> releases(const DaemonFlags& daemon, const ListFlags& flags);

struct ChannelFlags {
  std::string channel;
  std::string release;
};
absl::StatusOr<Exit> channel(const DaemonFlags& daemon, const ChannelFlags& flags);

struct WithdrawFlags {
  std::string release;
};
absl::StatusOr<Exit> withdraw(const DaemonFlags& daemon, const WithdrawFlags& flags);

struct KeysFlags {
  bool add = false;
  std::optional<std::string> retire;
};
absl::StatusOr<Exit> keys(const DaemonFlags& daemon, const KeysFlags& flags);

// Which release, and for which targets.
struct EditionFlags {
  std::vector<std::string> targets;
  std::string channel = "stable";
  // In place of the channel.
  std::string release;
};

struct DeviceFlags {
  // Empty for the user's own.
  std::string folder;
  uint64_t budget = device::kNoBudget;
};

struct SyncFlags {
  EditionFlags edition;
  DeviceFlags device;
  // Seconds between syncs, as an agent.
  std::optional<double> every;
  bool json = false;
};
absl::StatusOr<Exit> sync(const DaemonFlags& daemon, const SyncFlags& flags);

struct ExportFlags {
  EditionFlags edition;
  std::string out;
};
absl::StatusOr<Exit> export_pack(const DaemonFlags& daemon, const ExportFlags& flags);

struct ImportFlags {
  std::string path;
  DeviceFlags device;
};
absl::StatusOr<Exit> import_pack(const DaemonFlags& daemon, const ImportFlags& flags);

struct TrustFlags {
  // Each is a key in hex, or a file of them.
  std::vector<std::string> keys;
  bool retire = false;
  DeviceFlags device;
};
absl::StatusOr<Exit> trust(const DaemonFlags& daemon, const TrustFlags& flags);

struct PacksFlags {
  // None for the device's own.
  std::vector<std::string> paths;
  DeviceFlags device;
  bool json = false;
};
absl::StatusOr<Exit> packs(const DaemonFlags& daemon, const PacksFlags& flags);

}  // namespace kiln::cli
