// recipes.cc lists the passes.

#include "compiler_core/targets/mali/mali.h"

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
                  .knows_attachments = !state.colour_formats().empty(),
                  .draws_points = state.draws_points(),
                  .transform_feedback = state.transform_feedback(),
                  .linear_varyings = state.linear_varyings()};
  for (size_t i = 0; const uint32_t format : state.colour_formats())
    machine.colour_formats.at(i++) = exec::Format{format};
  for (const v1::TileInput& input : state.tile_inputs())
    machine.tile_inputs.push_back({input.set(), input.binding(), input.attachment()});
  return machine;
}

void report(const Costs& costs, const Machine& machine, v1::ShaderStats& stats) {
  const Figures& figures = costs.figures;
  stats.set_instructions(figures.instructions);
  stats.set_registers(figures.registers);
  stats.set_spills(costs.spills);
  stats.set_code_bytes(costs.code_bytes);
  stats.set_simd_width(machine.lanes());
  stats.set_reloads(costs.reloads);
  stats.set_occupancy(figures.occupancy);
  stats.set_fma_cycles(figures.cycles(Unit::kFma));
  if (!machine.is_bifrost()) {
    stats.set_cvt_cycles(figures.cycles(Unit::kCvt));
    stats.set_sfu_cycles(figures.cycles(Unit::kSfu));
  }
  stats.set_load_store_cycles(figures.cycles(Unit::kLoadStore));
  stats.set_varying_cycles(figures.cycles(Unit::kVarying));
  stats.set_texture_cycles(figures.cycles(Unit::kTexture));
  stats.set_limiting_unit(std::string(name(figures.limiting_unit)));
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

  void lower(passes::Pipeline& pipeline, const v1::CompileSettings& settings) override {
    mali::lower(pipeline, machine_of(settings));
  }

  std::string generate(const ir::Shader& shader, const v1::CompileSettings& settings,
                       v1::ShaderStats& stats) override {
    const Machine machine = machine_of(settings);
    const Generated generated = mali::generate(shader, machine, declared_interface(shader),
                                               place_bindings(shader.bindings, machine.family()));
    report(generated.costs, machine, stats);
    return write_executable(generated.executable);
  }

  std::string disassemble(std::string_view binary, const v1::CompileSettings&) override {
    return mali::disassemble(read_executable(binary));
  }
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end() { return std::make_unique<MaliBackEnd>(); }

}  // namespace kiln::mali
