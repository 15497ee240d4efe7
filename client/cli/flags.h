// The flags that several commands share, and what they mean.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/driver_profile.pb.h>
#include <kiln/v1/service.pb.h>

#include <optional>
#include <string>
#include <vector>

#include "client/batch.h"

namespace kiln::cli {

struct DaemonFlags {
  // Empty for the user's own daemon.
  std::string server;
  std::string title;
};

// What to make of a module.
struct ShaderFlags {
  // Each is a preset's name, or the path of a descriptor.
  std::vector<std::string> targets;
  std::string entry;
  v1::Stage stage = v1::STAGE_UNSPECIFIED;
  // Each is ID=VALUE.
  std::vector<std::string> constants;

  bool skip_optimisation = false;
  bool packed_uniforms = false;
  bool avoid_aos = false;
  uint32_t max_registers = 0;
  uint32_t simd_width = 0;
  bool rounded_division = false;
  bool preprocessed_ir = false;
  std::optional<bool> robust_access;
  uint32_t samples = 0;
  std::vector<uint32_t> workgroup_size;
  // A PipelineState, as JSON. The flags above add to it.
  std::string state = "{}";

  // For OpenCL C: whole options, and the values of -D and -I.
  std::string cl_options;
  std::vector<std::string> macros;
  std::vector<std::string> include_folders;
  // The inputs make one program.
  bool link = false;
};

// To a device's commands it stands for the machine's own drivers, and to `publish` for the fleet's.
inline constexpr std::string_view kMesaTarget = "mesa";

struct FoundTarget {
  v1::Target target;
  // If it is a Mesa driver.
  std::optional<v1::DriverProfile> profile;
};
// A preset's name, or the path of a descriptor or of a driver profile.
absl::StatusOr<FoundTarget> find_target(const std::string& name);
// The same, as editions have it: with its defaults filled in, and no name.
absl::StatusOr<FoundTarget> find_edition_target(const std::string& name);

// With one settings for each target. The errors are the user's, and need no daemon to find.
absl::StatusOr<client::Order> make_order(const DaemonFlags& daemon, const ShaderFlags& shader);

struct Work {
  client::Order order;
  std::vector<client::Input> inputs;
};
// Finds the inputs, and prints any warnings. With no --target, the targets are a manifest's.
absl::StatusOr<Work> make_work(const DaemonFlags& daemon, ShaderFlags shader,
                               const std::vector<std::string>& paths);

struct ReleaseWork {
  // Its order has only Kiln's own targets, and may have none.
  Work own;
  std::vector<client::CaptureFile> captures;
  std::vector<FoundTarget> drivers;
  bool for_all_drivers = false;
};
// The same, but Mesa's drivers may be among the targets.
absl::StatusOr<ReleaseWork> make_release_work(const DaemonFlags& daemon, ShaderFlags shader,
                                              const std::vector<std::string>& paths);

// The same for a command that takes one file and one target.
absl::StatusOr<client::ShaderOrder> make_shader_order(const DaemonFlags& daemon,
                                                      const ShaderFlags& shader,
                                                      const std::string& path);

}  // namespace kiln::cli
