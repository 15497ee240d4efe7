// The commands of `kiln`, one to a source file. declare_shaders.cc has their flags.

#pragma once

#include <absl/status/statusor.h>

#include <optional>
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
  // The files are a zebin for each input, not a binary for each result.
  bool zebin = false;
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

struct RunFlags {
  std::string path;
  ShaderFlags shader;
  std::string groups = "1,1,1";
  // WxH, for a fragment shader.
  std::optional<std::string> size;
  // Each is SET.BINDING=FILE.
  std::vector<std::string> buffers;
  std::vector<std::string> images;
  std::optional<std::string> push;
  // For a kernel: each argument as KIND:VALUE, and its work-items as X[,Y[,Z]].
  std::vector<std::string> arguments;
  std::optional<std::string> global;
  std::optional<std::string> local;
  // Timed launches, after the one that is not.
  uint32_t repeat = 0;
  // With either, the binary comes from a pack that the device's keys have signed.
  bool offline = false;
  std::optional<std::string> pack;
  std::string device_folder;
  std::string out;
};
absl::StatusOr<Exit> run(const DaemonFlags& daemon, const RunFlags& flags);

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

struct NoFlags {};
absl::StatusOr<Exit> driver_build(const DaemonFlags& daemon, const NoFlags& flags);

}  // namespace kiln::cli
