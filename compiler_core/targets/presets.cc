#include "compiler_core/targets/presets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <bit>
#include <ranges>

#include "compiler_core/exec/cpu_isa.h"

namespace kiln {
namespace {

using exec::CpuIsa;

Preset cpu_preset(const std::string& name, CpuIsa isa, const std::string& description) {
  Preset preset{.description = description};
  preset.target.set_name(name);
  preset.target.mutable_cpu()->set_isa(static_cast<v1::CpuTarget::Isa>(isa));
  return preset;
}

absl::Status resolve_cpu(v1::CpuTarget& cpu, v1::PipelineState& state) {
  if (cpu.isa() == v1::CpuTarget::ISA_UNSPECIFIED || !v1::CpuTarget::Isa_IsValid(cpu.isa())) {
    return absl::InvalidArgumentError("the target's cpu.isa names no known instruction set");
  }
  if (cpu.lanes() == 0) cpu.set_lanes(cpu.isa() == v1::CpuTarget::ISA_X86_64_V4 ? 16 : 8);
  if (cpu.lanes() != 4 && cpu.lanes() != 8 && cpu.lanes() != 16) {
    return absl::InvalidArgumentError(
        absl::StrCat("the target's cpu.lanes is ", cpu.lanes(), "; it must be 4, 8 or 16"));
  }
  if (!state.has_robust_access()) state.set_robust_access(true);
  return absl::OkStatus();
}

}  // namespace

std::vector<Preset> list_presets() {
  return {
      cpu_preset("llvmpipe-x86-64-v3", CpuIsa::kX86V3, "CPU shaders for x86-64 with AVX2"),
      cpu_preset("llvmpipe-x86-64-v4", CpuIsa::kX86V4, "CPU shaders for x86-64 with AVX-512"),
      cpu_preset("llvmpipe-aarch64", CpuIsa::kAarch64, "CPU shaders for 64-bit Arm"),
  };
}

std::vector<Preset> list_host_presets() {
  for (const CpuIsa isa : std::views::reverse(exec::kCpuIsas)) {
    if (!exec::host_supports(isa)) continue;
    return {cpu_preset("llvmpipe", isa,
                       absl::StrCat("CPU shaders for this CPU (", std::string(name_of(isa)), ")"))};
  }
  return {};
}

absl::StatusOr<v1::Target> find_preset(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& presets : {list_host_presets(), list_presets()}) {
    for (const Preset& preset : presets) {
      if (preset.target.name() == name) return preset.target;
      names.push_back(preset.target.name());
    }
  }
  if (name == "llvmpipe") {
    return absl::UnimplementedError("target 'llvmpipe' needs an x86-64-v3 or 64-bit Arm CPU");
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown target '", std::string(name), "'; the targets are ", absl::StrJoin(names, ", ")));
}

absl::StatusOr<v1::CompileSettings> resolve_settings(v1::CompileSettings settings) {
  v1::Target& target = *settings.mutable_target();
  v1::PipelineState& state = *settings.mutable_state();
  target.clear_name();
  // An absent message and an empty one must serialise alike.
  settings.mutable_options();

  if (state.samples() == 0) state.set_samples(1);
  if (!std::has_single_bit(state.samples()) || state.samples() > 16) {
    return absl::InvalidArgumentError(
        absl::StrCat("samples is ", state.samples(), "; it must be 1, 2, 4, 8 or 16"));
  }
  if (!target.has_cpu()) return absl::InvalidArgumentError("the target names no device");
  if (absl::Status status = resolve_cpu(*target.mutable_cpu(), state); !status.ok()) return status;
  return settings;
}

}  // namespace kiln
