// The commands of `kiln`, one to a source file. main.cc fills in their flags.

#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "client/cli/flags.h"

namespace kiln::cli {

// A command that has told the user of its failures returns kFailure. For a status, main tells.
enum class Exit : uint8_t { kSuccess = 0, kFailure = 1, kUsage = 2 };

struct ReportFlags {
  bool json = false;
  // Empty to write no files.
  std::string out;
};

struct CompileFlags {
  std::vector<std::string> paths;
  ShaderFlags shader;
  ReportFlags report;
};
absl::StatusOr<Exit> compile(const DaemonFlags& daemon, const CompileFlags& flags);

struct FetchFlags {
  std::vector<std::string> paths;
  std::vector<std::string> keys;
  ShaderFlags shader;
  ReportFlags report;
  bool ir = false;
};
absl::StatusOr<Exit> fetch(const DaemonFlags& daemon, const FetchFlags& flags);

struct InspectFlags {
  std::string path;
  ShaderFlags shader;
  v1::InspectRequest::View view = v1::InspectRequest::VIEW_IR;
  std::string after_pass;
  bool figures = false;
};
absl::StatusOr<Exit> inspect(const DaemonFlags& daemon, const InspectFlags& flags);

struct ListFlags {
  bool json = false;
};
absl::StatusOr<Exit> targets(const DaemonFlags& daemon, const ListFlags& flags);
absl::StatusOr<Exit> stats(const DaemonFlags& daemon, const ListFlags& flags);

}  // namespace kiln::cli
