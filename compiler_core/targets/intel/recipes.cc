#include "compiler_core/targets/intel/recipes.h"

#include <functional>

#include "compiler_core/passes/lower_doubles.h"
#include "compiler_core/passes/lower_workgroup_values.h"
#include "compiler_core/passes/system_values.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace passes;
using ir::IoLayout;
using ir::Mode;

constexpr uint32_t kMaxSelectedBytes = 256;
// One message moves up to this much of a lane's scratch.
constexpr uint32_t kScratchRowBytes = 16;

bool is_vec4(const Pipeline& pipeline, const Machine& machine) {
  return intel::is_vec4(machine.generation, pipeline.shader().launch.stage);
}

ScalariseOptions scalarise_options(const Pipeline& pipeline, const Machine& machine) {
  return {.keeps_vec4 = is_vec4(pipeline, machine) ? stays_vec4 : nullptr};
}

void lower_variables(Pipeline& pipeline, const Machine& machine) {
  // The other stages read their inputs from the URB, which takes an index.
  const Stage stage = pipeline.shader().launch.stage;
  const bool has_inputs_in_registers = stage == Stage::kVertex || stage == Stage::kFragment;

  KILN_PASS(pipeline, remove_unused_outputs, machine);
  KILN_PASS(pipeline, keep_helpers_from_float_atomics);
  bool progress = KILN_PASS(pipeline, demote_terminations);
  progress |= KILN_PASS(pipeline, expand_indirect_refs,
                        {.max_bytes = kMaxSelectedBytes,
                         .only_where_cheaper = true,
                         .expands_inputs = has_inputs_in_registers});
  if (progress) {
    KILN_PASS(pipeline, split_variables);
    KILN_PASS(pipeline, promote_variables);
  }
  progress |= KILN_PASS(pipeline, lower_variables_to_scratch,
                        {.alignment = kScratchRowBytes, .clears = true});
  const IoLayout uniforms = machine.packed_uniforms ? IoLayout::kScalar : IoLayout::kVec4;
  KILN_PASS(pipeline, lower_io, {Mode::kUniform, uniforms});
  progress |= KILN_PASS(pipeline, lower_uniforms_to_buffer,
                        is_vec4(pipeline, machine) ? UniformLoads::kBySlot : UniformLoads::kByByte);
  if (progress) KILN_PASS(pipeline, scalarise, scalarise_options(pipeline, machine));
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
Lowered guard_all_but_words(ir::Builder& b, const ir::Operation& operation) {
  if (!accesses_memory(operation.op)) return std::nullopt;
  const ir::Type type = operation.op == ir::Op::kStore ? b.type(operation[2]) : operation.type;
  if (type.bits() == 32 && operation.as<ir::MemoryAccess>().align >= 4) return std::nullopt;
  return guard_buffer_accesses(b, operation);
}

// What a lowering builds, only those after it see.
void lower_operations(Pipeline& pipeline, const Machine& machine) {
  const ir::Shader& shader = pipeline.shader();
  const uint32_t lanes = shader.lowered.subgroup_size;
  const ir::Lowering io = [&](ir::Builder& b, const ir::Operation& operation) {
    return lower_io_to_words(b, operation, shader, machine);
  };
  const auto workgroup = with_option(lower_workgroup_values, std::cref(shader.launch));
  const auto derived = with_option(
      lower_derived_values, SystemValueOptions{lanes, machine.samples, shader.lowered.per_sample});
  const auto system_values = with_option(lower_system_values, std::cref(machine));
  const auto sampling = with_option(lower_sampling, std::cref(shader));
  const ir::Lowering reductions = [&](ir::Builder& b, const ir::Operation& operation) {
    return lower_other_reductions(b, operation, lanes, machine.generation);
  };
  const auto halves = with_option(lower_other_halves, machine.generation);
  const auto lerp_and_pow = with_option(lower_lerp_and_pow, machine.generation);
  const auto quotients =
      with_option(lower_quotients, quotients_for(shader.launch.stage, machine.rounded_division));

  const ir::Lowering guards = [&](ir::Builder& b, const ir::Operation& operation) {
    return machine.robust ? guard_all_but_words(b, operation) : std::nullopt;
  };

  KILN_PASS(pipeline, lower_storage_formats, machine);
  KILN_PASS(pipeline, lower_divergent_handles, is_same_in_thread);
  pipeline.lower("lower_operations", {io,
                                      workgroup,
                                      derived,
                                      system_values,
                                      sampling,
                                      normalise_cube_directions,
                                      guards,
                                      lower_float_atomics,
                                      lower_narrow_scratch,
                                      split_memory_accesses,
                                      reductions,
                                      lower_shuffles_to_words,
                                      lerp_and_pow,
                                      halves,
                                      widen_narrow_integers,
                                      lower_constant_division,
                                      lower_wide_division,
                                      lower_wide_products,
                                      lower_int64,
                                      quotients});
  KILN_PASS(pipeline, lower_doubles,
            machine.generation == Generation::kGen9 ? Doubles::kBasic : Doubles::kNone);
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
  KILN_PASS(pipeline, scalarise, scalarise_options(pipeline, machine));
  OptimiseOptions options = optimise_options(machine);
  options.scalarise = scalarise_options(pipeline, machine);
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
  // Merged with a[i - 1], a[0] would be read from below its buffer, and so as zero.
  if (machine.optimises) {
    const bool keeps_vectors = is_vec4(pipeline, machine);
    finish_for_gpu(pipeline, {.merges_accesses = !machine.robust,
                              .merge = {.keeps_uniform_slots = keeps_vectors}});
    if (keeps_vectors && KILN_PASS(pipeline, untranspose_products))
      KILN_PASS(pipeline, remove_dead_code);
  }
  if (is_haswell) level_exits(pipeline, machine);
  require_supported_operations(pipeline.shader());
}

}  // namespace kiln::intel
