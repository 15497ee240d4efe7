#include "compiler_core/targets/presets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler_core/exec/cpu_isa.h"
#include "compiler_core/exec/job.h"
#include "compiler_core/targets/intel/abi.h"
#include "compiler_core/targets/mali/abi.h"

namespace kiln {
namespace {

using exec::CpuIsa;

// What a family of targets runs.
struct Family {
  const char* name;
  const char* code;
  bool opencl;
};
constexpr std::array kCpuFamilies = {Family{"llvmpipe", "CPU shaders", false},
                                     Family{"opencl", "OpenCL kernels", true}};
constexpr Family kMaliShaders{"mali", "GPU shaders", false};
constexpr Family kMaliKernels{"opencl-mali", "OpenCL kernels", true};
constexpr Family kIntelShaders{"intel", "GPU shaders", false};
constexpr Family kIntelKernels{"opencl-intel", "OpenCL kernels", true};

// Both families of GPUs have this many.
constexpr uint32_t kMaxColourTargets = mali::kMaxColourTargets;
static_assert(kMaxColourTargets == intel::kMaxColourTargets);

Preset cpu_preset(const Family& family, const std::string& suffix, CpuIsa isa,
                  const std::string& cpu) {
  Preset preset{.description = absl::StrCat(family.code, " for ", cpu)};
  preset.target.set_name(family.name + suffix);
  preset.target.set_opencl(family.opencl);
  preset.target.mutable_cpu()->set_isa(static_cast<v1::CpuTarget::Isa>(isa));
  return preset;
}

Preset mali_preset(const Family& family, const std::string& model, uint32_t architecture) {
  Preset preset{.description =
                    absl::StrCat(family.code, " for Arm Mali-", absl::AsciiStrToUpper(model))};
  preset.target.set_name(absl::StrCat(family.name, "-", model));
  preset.target.set_opencl(family.opencl);
  preset.target.mutable_mali()->set_architecture(architecture);
  return preset;
}

Preset intel_preset(const Family& family, const std::string& suffix, const std::string& model,
                    uint32_t generation) {
  Preset preset{.description = absl::StrCat(family.code, " for Intel ", model, " (Gen", generation,
                                            generation == 7 ? ".5)" : ")")};
  preset.target.set_name(absl::StrCat(family.name, "-", suffix));
  preset.target.set_opencl(family.opencl);
  preset.target.mutable_intel()->set_generation(generation);
  return preset;
}

// Clears what only other targets read.
void clear_unread(const v1::Target& target, v1::CompileOptions& options, v1::PipelineState& state) {
  if (target.has_cpu()) {
    options.clear_max_registers();
    options.clear_rounded_division();
  } else {
    options.clear_avoid_aos();
  }
  if (!target.has_intel()) options.clear_simd_width();
  if (target.has_cpu() || target.opencl()) state.clear_colour_formats();
  if (!target.has_mali() || target.opencl()) {
    state.clear_tile_inputs();
    state.clear_draws_points();
    state.clear_transform_feedback();
    state.clear_linear_varyings();
  }
  if (!target.has_intel() || target.opencl()) {
    state.clear_patch_vertices();
    state.clear_patch_domain();
    state.clear_alpha_to_coverage();
  }
}

struct RegisterLimits {
  uint32_t least;
  uint32_t most;
};

absl::Status resolve_gpu(const v1::Target& target, RegisterLimits limits,
                         v1::CompileOptions& options, const v1::PipelineState& state) {
  if (options.max_registers() == 0) options.set_max_registers(limits.most);
  if (options.max_registers() < limits.least || options.max_registers() > limits.most) {
    return absl::InvalidArgumentError(absl::StrCat("max_registers is ", options.max_registers(),
                                                   "; it must be from ", limits.least, " to ",
                                                   limits.most));
  }
  if (target.opencl() && state.robust_access())
    return absl::InvalidArgumentError("robust_access for kernels needs a CPU target");
  if (std::cmp_greater(state.colour_formats_size(), kMaxColourTargets)) {
    return absl::InvalidArgumentError(absl::StrCat("colour_formats has ",
                                                   state.colour_formats_size(),
                                                   " entries; the GPU has ", kMaxColourTargets));
  }
  return absl::OkStatus();
}

absl::Status resolve_tile_inputs(v1::PipelineState& state) {
  auto& inputs = *state.mutable_tile_inputs();
  const auto place = [](const v1::TileInput& input) {
    return std::pair(input.set(), input.binding());
  };
  std::ranges::sort(inputs, {}, place);
  if (std::ranges::adjacent_find(inputs, {}, place) != inputs.end())
    return absl::InvalidArgumentError("tile_inputs names one binding twice");
  for (const v1::TileInput& input : inputs) {
    if (input.attachment() < mali::kMaxColourTargets) continue;
    return absl::InvalidArgumentError(absl::StrCat("tile_inputs names attachment ",
                                                   input.attachment(), "; Mali's last is ",
                                                   mali::kMaxColourTargets - 1));
  }
  return absl::OkStatus();
}

absl::Status resolve_mali(const v1::Target& target, v1::CompileOptions& options,
                          v1::PipelineState& state) {
  const uint32_t architecture = target.mali().architecture();
  if (architecture != 7 && architecture != 9 && architecture != 10) {
    return absl::InvalidArgumentError(absl::StrCat("the target's mali.architecture is ",
                                                   architecture, "; it must be 7, 9 or 10"));
  }
  if (architecture == 7 && target.opencl())
    return absl::InvalidArgumentError("Bifrost (mali.architecture 7) has no OpenCL target");
  absl::Status status = resolve_gpu(target, {.least = 16, .most = 64}, options, state);
  status.Update(resolve_tile_inputs(state));
  return status;
}

absl::Status resolve_intel(const v1::Target& target, v1::CompileOptions& options,
                           v1::PipelineState& state) {
  const uint32_t generation = target.intel().generation();
  if (generation != 7 && generation != 9 && generation != 12) {
    return absl::InvalidArgumentError(
        absl::StrCat("the target's intel.generation is ", generation, "; it must be 7, 9 or 12"));
  }
  if (generation == 7 && target.opencl())
    return absl::InvalidArgumentError("Haswell (intel.generation 7) has no OpenCL target");
  if (const uint32_t width = options.simd_width();
      width != 0 && width != 8 && width != 16 && width != 32) {
    return absl::InvalidArgumentError(
        absl::StrCat("simd_width is ", width, "; it must be 8, 16 or 32"));
  }
  if (state.patch_vertices() > intel::kMaxPatchVertices) {
    return absl::InvalidArgumentError(absl::StrCat("patch_vertices is ", state.patch_vertices(),
                                                   "; the most is ", intel::kMaxPatchVertices));
  }
  if (!v1::PipelineState::Domain_IsValid(state.patch_domain()))
    return absl::InvalidArgumentError("patch_domain names no known domain");
  return resolve_gpu(target, {.least = 32, .most = 128}, options, state);
}

absl::Status resolve_cpu(v1::CpuTarget& cpu) {
  if (cpu.isa() == v1::CpuTarget::ISA_UNSPECIFIED || !v1::CpuTarget::Isa_IsValid(cpu.isa())) {
    return absl::InvalidArgumentError("the target's cpu.isa names no known instruction set");
  }
  if (cpu.lanes() == 0) cpu.set_lanes(cpu.isa() == v1::CpuTarget::ISA_X86_64_V4 ? 16 : 8);
  if (cpu.lanes() != 4 && cpu.lanes() != 8 && cpu.lanes() != 16) {
    return absl::InvalidArgumentError(
        absl::StrCat("the target's cpu.lanes is ", cpu.lanes(), "; it must be 4, 8 or 16"));
  }
  return absl::OkStatus();
}

absl::Status resolve_for_kernels(v1::CompileOptions& options, v1::PipelineState& state) {
  options.clear_packed_uniforms();
  options.clear_avoid_aos();
  state.set_samples(1);
  const auto& size = state.workgroup_size();
  uint64_t invocations = 1;
  for (const uint32_t extent : size)
    invocations *= std::min(extent, exec::kMaxWorkgroupInvocations + 1);
  if (size.empty() ||
      (size.size() == 3 && invocations > 0 && invocations <= exec::kMaxWorkgroupInvocations)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "workgroup_size is ", absl::StrJoin(size, ","),
      "; it must be three numbers whose product is from 1 to ", exec::kMaxWorkgroupInvocations));
}

}  // namespace

std::vector<Preset> list_presets() {
  std::vector<Preset> presets;
  for (const Family& family : kCpuFamilies) {
    presets.push_back(cpu_preset(family, "-x86-64-v3", CpuIsa::kX86V3, "x86-64 with AVX2"));
    presets.push_back(cpu_preset(family, "-x86-64-v4", CpuIsa::kX86V4, "x86-64 with AVX-512"));
    presets.push_back(cpu_preset(family, "-aarch64", CpuIsa::kAarch64, "64-bit Arm"));
  }
  presets.push_back(mali_preset(kMaliShaders, "g610", 10));
  presets.push_back(mali_preset(kMaliShaders, "g57", 9));
  presets.push_back(mali_preset(kMaliShaders, "g52", 7));
  presets.push_back(mali_preset(kMaliKernels, "g610", 10));
  presets.push_back(intel_preset(kIntelShaders, "hsw", "Haswell", 7));
  presets.push_back(intel_preset(kIntelShaders, "skl", "Skylake", 9));
  presets.push_back(intel_preset(kIntelShaders, "tgl", "Tiger Lake", 12));
  presets.push_back(intel_preset(kIntelKernels, "tgl", "Tiger Lake", 12));
  return presets;
}

std::vector<Preset> list_host_presets() {
  std::vector<Preset> presets;
  for (const CpuIsa isa : std::views::reverse(exec::kCpuIsas)) {
    if (!presets.empty() || !exec::host_supports(isa)) continue;
    const std::string cpu = absl::StrCat("this CPU (", std::string(name_of(isa)), ")");
    for (const Family& family : kCpuFamilies) presets.push_back(cpu_preset(family, "", isa, cpu));
  }
  return presets;
}

absl::StatusOr<v1::Target> find_preset(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& presets : {list_host_presets(), list_presets()}) {
    for (const Preset& preset : presets) {
      if (preset.target.name() == name) return preset.target;
      names.push_back(preset.target.name());
    }
  }
  if (std::ranges::count(kCpuFamilies, name, &Family::name) != 0) {
    return absl::UnimplementedError(
        absl::StrCat("target '", std::string(name), "' needs an x86-64-v3 or 64-bit Arm CPU"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown target '", std::string(name), "'; the targets are ", absl::StrJoin(names, ", ")));
}

absl::StatusOr<v1::CompileSettings> resolve_settings(v1::CompileSettings settings) {
  v1::Target& target = *settings.mutable_target();
  v1::PipelineState& state = *settings.mutable_state();
  target.clear_name();
  // An absent message and an empty one must serialise alike.
  v1::CompileOptions& options = *settings.mutable_options();

  if (state.samples() == 0) state.set_samples(1);
  if (!std::has_single_bit(state.samples()) || state.samples() > 16) {
    return absl::InvalidArgumentError(
        absl::StrCat("samples is ", state.samples(), "; it must be 1, 2, 4, 8 or 16"));
  }
  if (target.device_case() == v1::Target::DEVICE_NOT_SET)
    return absl::InvalidArgumentError("the target names no device");
  if (target.has_mesa())
    return absl::InvalidArgumentError("a Mesa driver compiles only the pipelines of a release");
  if (!state.has_robust_access()) state.set_robust_access(target.has_cpu() && !target.opencl());
  clear_unread(target, options, state);
  absl::Status status = target.has_cpu()    ? resolve_cpu(*target.mutable_cpu())
                        : target.has_mali() ? resolve_mali(target, options, state)
                                            : resolve_intel(target, options, state);
  if (target.opencl()) {
    status.Update(resolve_for_kernels(options, state));
  } else {
    state.clear_workgroup_size();
  }
  if (!status.ok()) return status;
  return settings;
}

}  // namespace kiln
