// recipes.cc lists the passes.

#include "compiler_core/targets/intel/intel.h"

#include "compiler_core/targets/intel/codegen/codegen.h"
#include "compiler_core/targets/intel/recipes.h"

namespace kiln::intel {
namespace {

exec::Primitive primitive_of(v1::PipelineState::Domain domain) {
  switch (domain) {
    case v1::PipelineState::DOMAIN_TRIANGLES: return exec::Primitive::kTriangles;
    case v1::PipelineState::DOMAIN_ISOLINES: return exec::Primitive::kIsolines;
    case v1::PipelineState::DOMAIN_QUADS: return exec::Primitive::kQuads;
    default: return exec::Primitive::kNone;
  }
}

Machine machine_of(const v1::CompileSettings& settings) {
  const v1::CompileOptions& options = settings.options();
  const v1::PipelineState& state = settings.state();
  Machine machine{.generation = static_cast<Generation>(settings.target().intel().generation()),
                  .simd_width = options.simd_width(),
                  .max_registers = options.max_registers(),
                  .optimises = !options.skip_optimisation(),
                  .robust = state.robust_access(),
                  .samples = state.samples(),
                  .alpha_to_coverage = state.alpha_to_coverage(),
                  .rounded_division = options.rounded_division(),
                  .packed_uniforms = options.packed_uniforms(),
                  .patch_vertices = state.patch_vertices(),
                  .patch_domain = primitive_of(state.patch_domain()),
                  .knows_attachments = !state.colour_formats().empty()};
  for (size_t i = 0; const uint32_t format : state.colour_formats())
    machine.colour_formats.at(i++) = exec::Format{format};
  return machine;
}

void report(const Generated& generated, v1::ShaderStats& stats) {
  const Program& program = generated.executable.program;
  const Figures& figures = generated.costs.figures;
  stats.set_instructions(figures.instructions);
  stats.set_registers(figures.registers);
  stats.set_spills(generated.costs.spills);
  stats.set_code_bytes(program.code.size());
  stats.set_simd_width(program.lanes);
  stats.set_reloads(generated.costs.reloads);
  stats.set_occupancy(figures.occupancy);
  stats.set_fma_cycles(figures.cycles(Unit::kFpu));
  stats.set_sfu_cycles(figures.cycles(Unit::kExtendedMath));
  stats.set_load_store_cycles(figures.cycles(Unit::kDataPort));
  stats.set_varying_cycles(figures.cycles(Unit::kFixedFunction));
  stats.set_texture_cycles(figures.cycles(Unit::kSampler));
  stats.set_limiting_unit(std::string(name(figures.limiting_unit)));
}

class IntelBackEnd : public BackEnd {
 public:
  opencl::Device opencl_device(const v1::CompileSettings& settings) const override {
    const Machine machine = machine_of(settings);
    return {.runtime = opencl::Runtime::kIntel,
            .divides_by_reciprocal = !machine.rounded_division,
            .optimise = optimise_options(machine)};
  }

  void optimise(passes::Pipeline& pipeline, const v1::CompileSettings& settings) override {
    intel::optimise(pipeline, machine_of(settings));
  }

  bool optimises_alike(const v1::CompileSettings& one,
                       const v1::CompileSettings& other) const override {
    return one.options().skip_optimisation() == other.options().skip_optimisation() &&
           one.state().robust_access() == other.state().robust_access() &&
           has_vec4(machine_of(one).generation) == has_vec4(machine_of(other).generation);
  }

  void lower(passes::Pipeline& pipeline, const v1::CompileSettings& settings) override {
    intel::lower(pipeline, machine_of(settings));
  }

  std::string generate(const ir::Shader& shader, const v1::CompileSettings& settings,
                       v1::ShaderStats& stats) override {
    const Generated generated = intel::generate(shader, machine_of(settings));
    report(generated, stats);
    return write_executable(generated.executable);
  }

  std::string disassemble(std::string_view binary, const v1::CompileSettings&) override {
    return intel::disassemble(read_executable(binary));
  }
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end() { return std::make_unique<IntelBackEnd>(); }

}  // namespace kiln::intel
