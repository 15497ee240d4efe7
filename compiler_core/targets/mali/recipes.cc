#include "compiler_core/targets/mali/recipes.h"

#include <algorithm>

#include "compiler_core/passes/scalarise.h"
#include "compiler_core/targets/mali/passes.h"

namespace kiln::mali {
namespace {

using namespace passes;
using ir::Builder;
using ir::IoLayout;
using ir::Op;
using ir::Operation;

// The operations that the hardware does on 16-bit numbers, two at a time.
bool has_paired_form(Op op) { return is_basic_arithmetic(op) || ignores_upper_bits(op); }

constexpr ScalariseOptions kKeepPairs{.keeps_pairs = has_paired_form};

Lowered widen_other_halves(Builder& b, const Operation& operation) {
  return has_paired_form(operation.op) ? std::nullopt : lower_halves(b, operation);
}

// Flattening an `if` makes a choice between pairs, and simplifying a product makes a shift of one.
Lowered split_other_pairs(Builder& b, const Operation& operation) {
  return is_alu(operation.op) ? split_operation(b, operation, kKeepPairs) : std::nullopt;
}

void lower_interface(Pipeline& pipeline, const Machine& machine) {
  const Stage stage = pipeline.shader().launch.stage;
  if (stage != Stage::kVertex && stage != Stage::kFragment) return;

  KILN_PASS(pipeline, read_attachments_from_tile, machine);
  KILN_PASS(pipeline, lower_stage_io, IoLayout::kVec4);
  if (machine.transform_feedback) KILN_PASS(pipeline, lower_transform_feedback);
  KILN_PASS(pipeline, split_io_into_slots);
  if (stage == Stage::kVertex) {
    KILN_PASS(pipeline, lower_vertex_outputs, machine);
  } else {
    KILN_PASS(pipeline, lower_linear_varyings, machine);
    KILN_PASS(pipeline, lower_fragment_outputs, machine);
  }
  KILN_PASS(pipeline, narrow_medium_precision, machine);
}

bool looks_across_lanes(const ir::Function& function) {
  return std::ranges::any_of(
      std::array{Op::kDerive, Op::kReduce, Op::kAnyLane, Op::kFirstLane, Op::kShuffle},
      [&](Op op) { return function.contains(op); });
}

// What a lowering builds, only those after it see.
void lower_operations(Pipeline& pipeline, const Machine& machine) {
  const Stage stage = pipeline.shader().launch.stage;
  const ImageOptions images{.has_quads = stage != Stage::kVertex && stage != Stage::kKernel};

  KILN_PASS(pipeline, lower_divergent_handles);
  if (machine.robust) pipeline.lower("guard_buffer_accesses", {guard_buffer_accesses});
  if (looks_across_lanes(pipeline.shader().entry())) {
    pipeline.lower("lower_across_lanes",
                   {lower_derivatives, with_option(lower_reductions_by_list, machine.lanes()),
                    lower_votes, lower_shuffles_to_words});
  }
  pipeline.lower(
      "lower_operations",
      {
          with_option(lower_images, images),
          lower_float_atomics,
          split_memory_accesses,
          lower_lerp_fused,
          split_other_pairs,
          widen_other_halves,
          widen_narrow_integers,
          lower_constant_division,
          lower_integer_division,
          lower_high_products,
          lower_int64,
          lower_high_products,  // Again, for the products of words that lower_int64 builds.
          lower_find_lsb,
          lower_pow,
          with_option(lower_float_division, quotients_for(stage, machine.rounded_division)),
      });
}

}  // namespace

// A branch and its reconvergence cost about four instructions.
OptimiseOptions optimise_options(const Machine& machine) {
  return {.flatten = {.max_cost = 24},
          .unroll = {.max_cost = 128, .max_cost_if_indexing = 1024},
          .forward = {.robust = machine.robust},
          .scalarise = kKeepPairs};
}

void optimise(Pipeline& pipeline, const Machine& machine) {
  require_supported_stage(pipeline.shader().launch.stage);
  if (machine.optimises) KILN_PASS(pipeline, gather_scalar_factors);
  KILN_PASS(pipeline, scalarise, kKeepPairs);
  if (machine.optimises) optimise_for_gpu(pipeline, optimise_options(machine));
}

void lower(Pipeline& pipeline, const Machine& machine) {
  if (!machine.optimises) KILN_PASS(pipeline, remove_dead_code);
  require_supported_types(pipeline.shader());
  lower_variables_for_gpu(pipeline,
                          {.packed_uniforms = machine.packed_uniforms, .scalarise = kKeepPairs});
  KILN_PASS(pipeline, lower_system_values, machine);
  lower_interface(pipeline, machine);
  lower_operations(pipeline, machine);
  KILN_PASS(pipeline, remove_dead_code);
  if (machine.optimises) finish_for_gpu(pipeline);
  require_supported_operations(pipeline.shader(), machine.family());
}

}  // namespace kiln::mali
