// The commands for devices that run stock Mesa.

#pragma once

#include "client/cli/commands.h"

namespace kiln::cli {

class CommandLine;

struct DescribeFlags {
  // Such as "anv". Default: the first GPU's.
  std::string driver;
  std::optional<std::string> out;
};
absl::StatusOr<Exit> describe_device(const DaemonFlags& daemon, const DescribeFlags& flags);

struct AddDeviceFlags {
  std::vector<std::string> paths;
};
absl::StatusOr<Exit> add_devices(const DaemonFlags& daemon, const AddDeviceFlags& flags);

absl::StatusOr<Exit> list_devices(const DaemonFlags& daemon, const ListFlags& flags);

struct RetireDeviceFlags {
  // Its name, or its file.
  std::string profile;
};
absl::StatusOr<Exit> retire_device(const DaemonFlags& daemon, const RetireDeviceFlags& flags);

struct ForgetFlags {
  std::string release;
};
absl::StatusOr<Exit> forget(const DaemonFlags& daemon, const ForgetFlags& flags);

struct ExecFlags {
  std::vector<std::string> command;
  // Profile files. Default: this machine's drivers.
  std::vector<std::string> targets;
  std::string device_folder;
  bool capture = false;
};
absl::StatusOr<Exit> exec(const DaemonFlags& daemon, const ExecFlags& flags);

void add_mesa_commands(CommandLine& line);

}  // namespace kiln::cli
