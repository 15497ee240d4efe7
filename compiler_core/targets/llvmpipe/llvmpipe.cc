#include "compiler_core/targets/llvmpipe/llvmpipe.h"

#include <map>

#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/targets/llvmpipe/codegen/object_writer.h"
#include "compiler_core/targets/llvmpipe/passes.h"

namespace kiln::llvmpipe {
namespace {

using namespace passes;
using exec::CpuLayout;
using ir::IoLayout;

// A pixel in each quarter of a 512-bit vector.
constexpr uint32_t kAosPixels = 4;

// Every instruction costs LLVM some tens of microseconds, so loops are unrolled sparingly.
OptimiseOptions optimise_options(const Machine& machine) {
  return {.flatten = {.max_cost = 24},
          .unroll = {.max_cost = 256, .max_cost_if_indexing = 512},
          .forward = {.robust = machine.robust}};
}

Machine machine_of(const v1::CompileSettings& settings) {
  return {.isa = static_cast<exec::CpuIsa>(settings.target().cpu().isa()),
          .lanes = settings.target().cpu().lanes(),
          .samples = settings.state().samples(),
          .robust = settings.state().robust_access()};
}

// Asked before optimisation, which would take such a shader's vectors apart, and again after it,
// which may have left another shader as simple.
bool takes_aos(const ir::Shader& shader, const v1::CompileOptions& options) {
  return !options.avoid_aos() && suits_aos(shader);
}

void lower_interface(Pipeline& pipeline, IoLayout layout, const v1::CompileOptions& options) {
  KILN_PASS(pipeline, lower_stage_io, layout);
  lower_uniforms(pipeline, options.packed_uniforms(),
                 layout == IoLayout::kVec4 ? UniformLoads::kBySlot : UniformLoads::kByByte);
}

void lower_for_aos(Pipeline& pipeline, const v1::CompileOptions& options) {
  lower_interface(pipeline, IoLayout::kVec4, options);
  pipeline.lower("lower_arithmetic", {lower_lerp});
  KILN_PASS(pipeline, remove_dead_code);
  KILN_PASS(pipeline, read_sources_from_vectors);
  KILN_PASS(pipeline, lower_vectors_to_write_masks);
}

void lower_for_soa(Pipeline& pipeline, const Machine& machine, const v1::CompileOptions& options) {
  // Stand in for fixed functions.
  KILN_PASS(pipeline, lower_discards);
  KILN_PASS(pipeline, lower_emits);
  KILN_PASS(pipeline, guard_spare_lanes, machine);
  KILN_PASS(pipeline, lower_interpolation, machine);
  KILN_PASS(pipeline, lower_system_values, machine);

  // Give every variable a home.
  KILN_PASS(pipeline, expand_indirect_refs, {.max_bytes = 64});
  promote_to_scalars(pipeline);
  KILN_PASS(pipeline, lower_variables_to_scratch);
  lower_interface(pipeline, IoLayout::kScalar, options);

  KILN_PASS(pipeline, scalarise);
  pipeline.lower("lower_arithmetic", {lower_narrow_scratch, lower_lerp, lower_derivatives,
                                      lower_half_atomics, lower_halves, lower_transcendentals});
  if (!options.skip_optimisation()) KILN_PASS(pipeline, combine_atomics);
  KILN_PASS(pipeline, remove_dead_code);
  if (!options.skip_optimisation()) {
    KILN_PASS(pipeline, forward_memory, {.robust = machine.robust});
    KILN_PASS(pipeline, hoist_invariants);
    KILN_PASS(pipeline, sink_values);
  }

  KILN_PASS(pipeline, lower_to_masks);
  KILN_PASS(pipeline, promote_variables);
  if (pipeline.shader().entry().contains(ir::Op::kReduce))
    pipeline.lower("lower_reductions",
                   {with_option(lower_reductions, machine.lanes), lower_halves});
  // The first round may uncover params that never change.
  if (KILN_PASS(pipeline, remove_dead_code)) KILN_PASS(pipeline, remove_dead_code);
  KILN_PASS(pipeline, remove_dead_variables);
}

class CpuBackEnd : public BackEnd {
 public:
  CpuBackEnd() {
    for (const exec::CpuIsa isa : exec::kCpuIsas) writers_.try_emplace(isa, isa);
  }

  opencl::Device opencl_device(const v1::CompileSettings& settings) const override {
    OptimiseOptions options = optimise_options(machine_of(settings));
    // Kernels are few, and run for long.
    options.unroll = {.max_cost = 768, .max_cost_if_indexing = 2048};
    return {.grouping = opencl::Grouping::kRowsIfUnseen, .optimise = options};
  }

  void optimise(Pipeline& pipeline, const v1::CompileSettings& settings) override {
    if (takes_aos(pipeline.shader(), settings.options())) return;
    KILN_PASS(pipeline, scalarise);
    if (!settings.options().skip_optimisation())
      passes::optimise(pipeline, optimise_options(machine_of(settings)));
  }

  void lower(Pipeline& pipeline, const v1::CompileSettings& settings) override {
    if (takes_aos(pipeline.shader(), settings.options()))
      return lower_for_aos(pipeline, settings.options());
    lower_for_soa(pipeline, machine_of(settings), settings.options());
  }

  std::string generate(const ir::Shader& shader, const v1::CompileSettings& settings,
                       v1::ShaderStats& stats) override {
    Machine machine = machine_of(settings);
    CpuLayout layout =
        shader.launch.stage == Stage::kTessControl ? CpuLayout::kPatch : CpuLayout::kSoa;
    if (shader.lowered.inputs == IoLayout::kVec4) {
      layout = CpuLayout::kAos;
      machine.lanes = kAosPixels;
    }
    return writers_.at(machine.isa).write(shader, machine, layout, stats);
  }

  std::string disassemble(std::string_view binary, const v1::CompileSettings& settings) override {
    return writers_.at(machine_of(settings).isa).disassemble(binary);
  }

 private:
  std::map<exec::CpuIsa, ObjectWriter> writers_;
};

}  // namespace

std::unique_ptr<BackEnd> make_back_end() { return std::make_unique<CpuBackEnd>(); }

}  // namespace kiln::llvmpipe
