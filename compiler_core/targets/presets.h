// The named targets, and the defaults of their settings. Needs no back end.

#pragma once

#include <absl/status/statusor.h>
#include <kiln/v1/compile.pb.h>

#include <string>
#include <string_view>
#include <vector>

namespace kiln {

struct Preset {
  v1::Target target;
  std::string description;
};

// The presets that mean the same on every machine.
std::vector<Preset> list_presets();

// The presets that stand for the CPU of the caller, if Kiln supports it. For clients: a daemon
// never consults its own CPU.
std::vector<Preset> list_host_presets();

// Looks among both lists. The error names the targets that exist.
absl::StatusOr<v1::Target> find_preset(std::string_view name);

// Checks settings, fills in their defaults and clears all that the target's compiler does not
// read, so that settings that give the same code are equal.
absl::StatusOr<v1::CompileSettings> resolve_settings(v1::CompileSettings settings);

}  // namespace kiln
