// recipes.cc lists the passes.

#include "compiler_core/targets/mali/mali.h"

#include "compiler_core/targets/gpu_back_end.h"
#include "compiler_core/targets/mali/codegen/codegen.h"
#include "compiler_core/targets/mali/passes.h"
#include "compiler_core/targets/mali/recipes.h"

namespace kiln::mali {
namespace {

Machine machine_of(const v1::CompileSettings& settings) {
  const v1::CompileOptions& options = settings.options();
  const v1::PipelineState& state = settings.state();
  Machine machine{.architecture = settings.target().mali().architecture(),
                  .max_registers = options.max_registers(),
                  .optimises = !options.skip_optimisation(),
                  .robust = state.robust_access(),
                  .samples = state.samples(),
                  .rounded_division = options.rounded_division(),
                  .packed_uniforms = options.packed_uniforms(),
                  .attachments = gpu::attachments_of(state),
                  .draws_points = state.draws_points(),
                  .transform_feedback = state.transform_feedback(),
                  .linear_varyings = state.linear_varyings()};
  for (const v1::TileInput& input : state.tile_inputs())
    machine.tile_inputs.push_back({input.set(), input.binding(), input.attachment()});
  return machine;
}

class MaliBackEnd : public BackEnd {
 public:
  opencl::Device opencl_device(const v1::CompileSettings& settings) const override {
    const Machine machine = machine_of(settings);
    return {.grouping = opencl::Grouping::kNumbered,
            .divides_by_reciprocal = !machine.rounded_division,
            .optimise = optimise_options(machine)};
  }

  void optimise(passes::Pipeline& pipeline, const v1::CompileSettings& settings) override {
    mali::optimise(pipeline, machine_of(settings));
  }

  bool optimises_alike(const v1::CompileSettings& one,
                       const v1::CompileSettings& other) const override {
    return one.options().skip_optimisation() == other.options().skip_optimisation() &&
           one.state().robust_access() == other.state().robust_access();
  }

  void lower(passes::Pipeline& pipeline, const v1::CompileSettings& settings) override {
    mali::lower(pipeline, machine_of(settings));
  }

  std::string generate(const ir::Shader& shader, const v1::CompileSettings& settings,
                       v1::ShaderStats& stats) override {
    const Machine machine = machine_of(settings);
    const Generated generated = mali::generate(shader, machine, declared_interface(shader),
                                               place_bindings(shader.bindings, machine.family()));
    report(generated.costs, stats);
    // Its tuples do all arithmetic.
    if (machine.is_bifrost()) {
      stats.clear_cvt_cycles();
      stats.clear_sfu_cycles();
    }
    return write_executable(generated.executable);
  }

  std::string disassemble(std::string_view binary, const v1::CompileSettings&) override {
    return mali::disassemble(read_executable(binary));
  }
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end() { return std::make_unique<MaliBackEnd>(); }

}  // namespace kiln::mali
