#include "cache/key.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <utility>

#include "compiler_core/exec/cpu_abi.h"
#include "compiler_core/targets/presets.h"

namespace kiln::cache {
namespace {

// Not find_preset, whose `llvmpipe` would stand for the daemon's CPU.
absl::StatusOr<v1::Target> find_portable_preset(const std::string& name) {
  std::string names;
  for (const Preset& preset : list_presets()) {
    if (preset.target.name() == name) return preset.target;
    absl::StrAppend(&names, names.empty() ? "" : ", ", preset.target.name());
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the target '", name.substr(0, 64), "' names no device and is none of the presets ", names));
}

absl::StatusOr<v1::Target> resolve_mesa_target(v1::Target target) {
  if (target.opencl()) return absl::InvalidArgumentError("a Mesa target cannot be an OpenCL one");
  const auto profile = Digest::from_bytes(target.mesa().profile(), "the target's mesa.profile");
  if (!profile.ok()) return profile.status();
  target.clear_name();
  return target;
}

}  // namespace

absl::StatusOr<ResolvedSettings> ResolvedSettings::resolve(v1::CompileSettings settings) {
  if (settings.target().device_case() == v1::Target::DEVICE_NOT_SET) {
    absl::StatusOr<v1::Target> preset = find_portable_preset(settings.target().name());
    if (!preset.ok()) return preset.status();
    *settings.mutable_target() = *std::move(preset);
  }
  absl::StatusOr<v1::CompileSettings> resolved = resolve_settings(std::move(settings));
  if (!resolved.ok()) return resolved.status();
  return ResolvedSettings(*std::move(resolved));
}

// Protobuf writes fields in order of number; only maps, which settings lack, have no fixed order.
ResolvedSettings::ResolvedSettings(v1::CompileSettings settings)
    : settings_(std::move(settings)), digest_(Digest::of(settings_.SerializeAsString())) {}

absl::StatusOr<v1::Target> resolve_target(const v1::Target& target) {
  if (target.has_mesa()) return resolve_mesa_target(target);
  v1::CompileSettings settings;
  *settings.mutable_target() = target;
  const absl::StatusOr<ResolvedSettings> resolved = ResolvedSettings::resolve(std::move(settings));
  if (!resolved.ok()) return resolved.status();
  return resolved->settings().target();
}

bool same_target(const v1::Target& one, const v1::Target& other) {
  return one.SerializeAsString() == other.SerializeAsString();
}

std::string describe_target(const v1::Target& target) {
  if (target.has_mesa())
    return "mesa-" + absl::BytesToHexString(target.mesa().profile().substr(0, 6));
  for (const Preset& preset : list_presets()) {
    if (same_target(*resolve_target(preset.target), target)) return preset.target.name();
  }
  return target.ShortDebugString();
}

Digest make_key(const KeyParts& parts) {
  FieldHasher hasher;
  hasher.add(exec::kCpuAbiVersion).add(parts.compiler).add(parts.module);
  hasher.add(parts.entry).add(parts.stage).add(parts.settings.digest());
  for (const auto& [id, bits] : parts.specialisation) {
    hasher.add(static_cast<uint64_t>(id)).add(bits);
  }
  return hasher.finish();
}

}  // namespace kiln::cache
