// The targets that random programs can be checked on.

#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/exec/cpu_isa.h"
#include "compiler_core/targets/intel/intel.h"
#include "compiler_core/targets/llvmpipe/llvmpipe.h"
#include "compiler_core/targets/mali/abi.h"
#include "compiler_core/targets/mali/mali.h"
#include "compiler_core/targets/presets.h"
#include "tests/conformance/executors/executors.h"
#include "tests/conformance/random/check.h"

namespace kiln::conformance::random {
namespace {

v1::CompileSettings cpu_settings(const v1::Target& preset, uint64_t seed) {
  v1::CompileSettings settings;
  *settings.mutable_target() = preset;
  settings.mutable_target()->mutable_cpu()->set_lanes(4U << seed % 3);
  settings.mutable_options()->set_skip_optimisation(seed % 4 == 3);
  // A kernel needs none, and by default has none.
  if (preset.opencl()) settings.mutable_state()->set_robust_access(seed % 5 == 2);
  return resolve_settings(settings).value();
}

bool is_haswell(const v1::Target& preset) { return preset.intel().generation() == 7; }

// One program in three has so few registers that it spills.
v1::CompileSettings gpu_settings(const v1::Target& preset, uint64_t seed) {
  v1::CompileSettings settings;
  *settings.mutable_target() = preset;
  settings.mutable_state()->set_robust_access(!preset.opencl());
  v1::CompileOptions& options = *settings.mutable_options();
  options.set_rounded_division(!is_haswell(preset));
  options.set_skip_optimisation(seed % 4 == 3);
  if (seed % 3 == 1) options.set_max_registers(preset.has_mali() ? 16 : 48);
  options.set_simd_width(8U << seed / 3 % 3);
  return resolve_settings(settings).value();
}

Target gpu_target(const v1::Target& preset) {
  const bool is_mali = preset.has_mali();
  const mali::Family family = mali::family_of(preset.mali().architecture());
  return {.back_end = is_mali ? mali::make_back_end() : intel::make_back_end(),
          .settings_for = std::bind_front(gpu_settings, preset),
          .lanes_of =
              [=](const v1::CompileSettings& settings) {
                return is_mali ? mali::warp_lanes(family) : settings.options().simd_width();
              },
          .run =
              [=](std::string_view binary, const Scenario& scenario) {
                return (is_mali ? run_on_mali : run_on_intel)(binary, scenario, 1);
              },
          .features = {.doubles = !is_mali && !is_haswell(preset),
                       .long_integers = !is_haswell(preset),
                       .long_atomics = !is_mali || family == mali::Family::kValhall,
                       .halves = !is_haswell(preset),
                       .subnormals = !is_haswell(preset),
                       .robust_push_constants = false,
                       .robust_wrapping = is_mali,
                       .vertex_programs = is_haswell(preset),
                       .kernels = preset.opencl()}};
}

}  // namespace

absl::StatusOr<Target> find_target(std::string_view name) {
  if (const auto executor = make_target_executor(name); !executor.ok()) return executor.status();
  const v1::Target preset = find_preset(name).value();
  if (!preset.has_cpu()) return gpu_target(preset);
  const bool is_native = exec::host_supports(static_cast<exec::CpuIsa>(preset.cpu().isa()));
  return Target{
      .back_end = llvmpipe::make_back_end(),
      .settings_for = std::bind_front(cpu_settings, preset),
      .lanes_of =
          [](const v1::CompileSettings& settings) { return settings.target().cpu().lanes(); },
      .run = is_native ? run_natively : run_emulated,
      .features = {.kernels = preset.opencl()}};
}

}  // namespace kiln::conformance::random
