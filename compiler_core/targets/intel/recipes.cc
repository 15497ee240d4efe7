#include "compiler_core/targets/intel/recipes.h"

#include <functional>

#include "compiler_core/passes/system_values.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace passes;
using ir::IoLayout;

bool is_vec4(const Pipeline& pipeline, const Machine& machine) {
  return intel::is_vec4(machine.generation, pipeline.shader().launch.stage);
}

ScalariseOptions scalarise_options(const Pipeline& pipeline, const Machine& machine) {
  return {.keeps_vec4 = is_vec4(pipeline, machine) ? stays_vec4 : nullptr};
}

void lower_variables(Pipeline& pipeline, const Machine& machine) {
  const Stage stage = pipeline.shader().launch.stage;
  KILN_PASS(pipeline, remove_unused_outputs, machine);
  KILN_PASS(pipeline, keep_helpers_from_float_atomics);
  // The other stages read their inputs from the URB, which takes an index.
  lower_variables_for_gpu(
      pipeline,
      {.expands_inputs = stage == Stage::kVertex || stage == Stage::kFragment,
       .packed_uniforms = machine.packed_uniforms,
       .uniform_loads = is_vec4(pipeline, machine) ? UniformLoads::kBySlot : UniformLoads::kByByte,
       .scalarise = scalarise_options(pipeline, machine)});
}

void lower_interface(Pipeline& pipeline, const Machine& machine) {
  if (runs_as_grid(pipeline.shader().launch.stage)) return;
  KILN_PASS(pipeline, lower_stage_io, IoLayout::kVec4);
  KILN_PASS(pipeline, guard_patch_lanes);
  if (KILN_PASS(pipeline, lower_emits)) KILN_PASS(pipeline, promote_variables);
  KILN_PASS(pipeline, lower_interpolation, machine);
  if (machine.optimises) KILN_PASS(pipeline, hoist_repeated_inputs);
}

// A surface checks bounds word by word, which suits no other kind of component.
Lowered guard_all_but_words(ir::Builder& b, const ir::Operation& operation, bool is_robust) {
  if (!is_robust || !accesses_memory(operation.op)) return std::nullopt;
  if (accessed_type(b, operation).bits() == 32 && operation.as<ir::MemoryAccess>().align >= 4)
    return std::nullopt;
  return guard_buffer_accesses(b, operation);
}

// What a lowering builds, only those after it see.
void lower_operations(Pipeline& pipeline, const Machine& machine) {
  const ir::Shader& shader = pipeline.shader();
  const Generation generation = machine.generation;
  const uint32_t lanes = shader.lowered.subgroup_size;
  const SystemValueOptions derived{lanes, machine.samples, shader.lowered.per_sample};
  const Quotients quotients = quotients_for(shader.launch.stage, machine.rounded_division);

  KILN_PASS(pipeline, lower_storage_formats, machine);
  KILN_PASS(pipeline, lower_divergent_handles, is_same_in_thread);
  pipeline.lower("lower_operations",
                 {
                     with_option(lower_io_to_words, std::cref(shader), std::cref(machine)),
                     with_option(lower_workgroup_values, std::cref(shader.launch)),
                     with_option(lower_derived_values, derived),
                     with_option(lower_system_values, std::cref(machine)),
                     with_option(lower_sampling, std::cref(shader)),
                     normalise_cube_directions,
                     with_option(guard_all_but_words, machine.robust),
                     lower_float_atomics,
                     lower_narrow_scratch,
                     split_memory_accesses,
                     with_option(lower_other_reductions, lanes, generation),
                     lower_shuffles_to_words,
                     with_option(lower_lerp_and_pow, generation),
                     with_option(lower_other_halves, generation),
                     widen_narrow_integers,
                     lower_constant_division,
                     lower_wide_division,
                     lower_wide_products,
                     lower_int64,
                     with_option(lower_quotients, quotients),
                 });
  KILN_PASS(pipeline, lower_doubles,
            generation == Generation::kGen9 ? Doubles::kBasic : Doubles::kNone);
}

void finish(Pipeline& pipeline, const Machine& machine) {
  const bool keeps_vectors = is_vec4(pipeline, machine);
  // Merged with a[i - 1], a[0] would be read from below its buffer, and so as zero.
  finish_for_gpu(pipeline, {.merges_accesses = !machine.robust,
                            .merge = {.keeps_uniform_slots = keeps_vectors}});
  if (keeps_vectors && KILN_PASS(pipeline, untranspose_products))
    KILN_PASS(pipeline, remove_dead_code);
}

// Haswell has no goto. A round may leave a loop that never repeats, and so is a block to be left.
void level_exits(Pipeline& pipeline, const Machine& machine) {
  while (KILN_PASS(pipeline, single_level_exits)) {
    KILN_PASS(pipeline, promote_variables);
    KILN_PASS(pipeline, remove_dead_code);
    if (machine.optimises && KILN_PASS(pipeline, flatten_ifs, optimise_options(machine).flatten))
      KILN_PASS(pipeline, remove_dead_code);
  }
}

}  // namespace

// An if and its endif cost about three instructions, and a loop's jumps as many for each round.
OptimiseOptions optimise_options(const Machine& machine) {
  return {.flatten = {.max_cost = 24},
          .unroll = {.max_cost = 128, .max_cost_if_indexing = 1024},
          .forward = {.robust = machine.robust}};
}

void optimise(Pipeline& pipeline, const Machine& machine) {
  OptimiseOptions options = optimise_options(machine);
  options.scalarise = scalarise_options(pipeline, machine);
  if (machine.optimises) KILN_PASS(pipeline, gather_scalar_factors);
  KILN_PASS(pipeline, scalarise, options.scalarise);
  if (machine.optimises) optimise_for_gpu(pipeline, options);
}

void lower(Pipeline& pipeline, const Machine& machine) {
  if (!machine.optimises) KILN_PASS(pipeline, remove_dead_code);
  const bool is_haswell = machine.generation == Generation::kGen7;
  if (is_haswell) require_haswell_support(pipeline.shader(), machine);
  KILN_PASS(pipeline, lock_wide_atomics);
  require_supported_interface(pipeline.shader());
  KILN_PASS(pipeline, settle_launch, machine);
  lower_variables(pipeline, machine);
  lower_interface(pipeline, machine);
  lower_operations(pipeline, machine);
  KILN_PASS(pipeline, remove_dead_code);
  if (machine.optimises) finish(pipeline, machine);
  if (is_haswell) level_exits(pipeline, machine);
  require_supported_operations(pipeline.shader());
}

}  // namespace kiln::intel
