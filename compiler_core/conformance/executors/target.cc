#include "compiler_core/conformance/executors/target.h"

#include "compiler_core/conformance/executors/gpu.h"
#include "compiler_core/targets/mali/abi.h"

namespace kiln::conformance {
namespace {

class CpuExecutor : public Executor {
 public:
  CpuExecutor(Compile compile, const Traits& traits, RunOnCpu run)
      : compile_(std::move(compile)), traits_(traits), run_(std::move(run)) {}

  Traits traits() const override { return traits_; }
  Outcome run(const Subject& subject, const Scenario& scenario) override {
    return run_(compile_(subject, scenario), scenario);
  }

 private:
  Compile compile_;
  Traits traits_;
  RunOnCpu run_;
};

Executor::Traits traits_of(const v1::CompileSettings& settings, const BinarySource& source) {
  const v1::PipelineState& state = settings.state();
  Executor::Traits traits{.lanes = settings.target().cpu().lanes(),
                          .samples = state.samples(),
                          .contains_lapses = state.robust_access(),
                          .contains_overruns = state.robust_access() || source.adds_robust_access,
                          .patch_vertices = state.patch_vertices()};
  if (settings.target().has_mali())
    traits.lanes = mali::warp_lanes(mali::family_of(settings.target().mali().architecture()));
  if (!state.workgroup_size().empty()) {
    std::ranges::copy(state.workgroup_size(), traits.workgroup_size.emplace().begin());
  }
  return traits;
}

GpuState gpu_state_of(const v1::CompileSettings& settings) {
  const v1::PipelineState& given = settings.state();
  GpuState state{
      .stores_point_size = given.draws_points() || settings.target().mali().architecture() != 9,
      .transform_feedback = given.transform_feedback(),
      .alpha_to_coverage = given.alpha_to_coverage(),
      .linear_varyings = given.linear_varyings()};
  for (uint32_t location = 0; const uint32_t format : given.colour_formats()) {
    state.attachments = state.attachments.value_or(0) | uint32_t{format != 0} << location++;
  }
  for (const v1::TileInput& input : given.tile_inputs()) {
    state.tile_inputs.emplace_back(input.set(), input.binding());
  }
  return state;
}

}  // namespace

std::unique_ptr<Executor> executor_for(const v1::CompileSettings& settings, BinarySource source,
                                       RunOnCpu run_on_cpu) {
  const Executor::Traits traits = traits_of(settings, source);
  Compile& compile = source.compile;
  if (settings.target().has_mali())
    return std::make_unique<MaliExecutor>(std::move(compile), traits, gpu_state_of(settings));
  if (settings.target().has_intel())
    return std::make_unique<IntelExecutor>(std::move(compile), traits, gpu_state_of(settings));
  return std::make_unique<CpuExecutor>(std::move(compile), traits, std::move(run_on_cpu));
}

}  // namespace kiln::conformance
