// recipes.cc lists the passes.

#include "compiler_core/targets/intel/intel.h"

#include "compiler_core/targets/gpu_back_end.h"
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
  return {.generation = static_cast<Generation>(settings.target().intel().generation()),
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
          .attachments = gpu::attachments_of(state)};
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
    report(generated.costs, stats);
    stats.clear_cvt_cycles();
    return write_executable(generated.executable);
  }

  std::string disassemble(std::string_view binary, const v1::CompileSettings&) override {
    return intel::disassemble(read_executable(binary));
  }
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end() { return std::make_unique<IntelBackEnd>(); }

}  // namespace kiln::intel
