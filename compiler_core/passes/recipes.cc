#include "compiler_core/passes/recipes.h"

namespace kiln::passes {
namespace {

// Each round unrolls one level of a nest.
constexpr int kUnrollRounds = 3;
// Each round may show that a result only repeats a condition.
constexpr int kConditionRounds = 3;
// Each round takes one matrix off a chain of products.
constexpr int kMatrixRounds = 3;
// Each round frees the objects whose addresses were held in those of the round before.
constexpr int kObjectRounds = 6;

// A GPU's larger arrays go to scratch memory.
constexpr uint32_t kMaxSelectedBytes = 256;
// A GPU moves up to this much of a lane's scratch at once.
constexpr uint32_t kScratchRowBytes = 16;

void tidy(Pipeline& pipeline, const OptimiseOptions& options) {
  KILN_PASS(pipeline, forward_memory, options.forward);
  KILN_PASS(pipeline, nest_early_exits);
  KILN_PASS(pipeline, remove_dead_code);
  if (KILN_PASS(pipeline, flatten_ifs, options.flatten)) KILN_PASS(pipeline, remove_dead_code);
}

}  // namespace

void preprocess(Pipeline& pipeline) {
  KILN_PASS(pipeline, inline_calls);
  KILN_PASS(pipeline, shadow_outputs);
  KILN_PASS(pipeline, expand_copies);
  KILN_PASS(pipeline, split_variables);
  KILN_PASS(pipeline, promote_variables);
  // Indices that came through variables may be constant now.
  if (KILN_PASS(pipeline, split_variables)) KILN_PASS(pipeline, promote_variables);
  if (pipeline.shader().launch.stage == Stage::kKernel) promote_objects(pipeline);
  KILN_PASS(pipeline, extract_constant_tables);
  KILN_PASS(pipeline, remove_dead_code);
  KILN_PASS(pipeline, remove_dead_variables);
}

bool promote_objects(Pipeline& pipeline) {
  for (int round = 0;; ++round) {
    KILN_PASS(pipeline, remove_dead_code);
    if (KILN_PASS(pipeline, split_pointers)) KILN_PASS(pipeline, remove_dead_code);
    if (round == kObjectRounds || !KILN_PASS(pipeline, type_objects)) return round > 0;
    KILN_PASS(pipeline, split_variables);
    KILN_PASS(pipeline, promote_variables);
  }
}

void promote_to_scalars(Pipeline& pipeline, ScalariseOptions options) {
  KILN_PASS(pipeline, split_variables);
  if (KILN_PASS(pipeline, promote_variables)) KILN_PASS(pipeline, scalarise, options);
}

void optimise(Pipeline& pipeline, const OptimiseOptions& options) {
  tidy(pipeline, options);
  for (int round = 0; round < kUnrollRounds; ++round) {
    if (!KILN_PASS(pipeline, unroll_loops, options.unroll)) break;
    promote_to_scalars(pipeline, options.scalarise);
    tidy(pipeline, options);
  }
  KILN_PASS(pipeline, remove_dead_variables);
}

void optimise_for_gpu(Pipeline& pipeline, const OptimiseOptions& options) {
  for (int round = 0; round < kConditionRounds; ++round) {
    if (!KILN_PASS(pipeline, propagate_conditions)) break;
  }
  optimise(pipeline, options);
  for (int round = 0; round < kMatrixRounds; ++round) {
    if (!KILN_PASS(pipeline, regroup_matrix_products)) break;
    KILN_PASS(pipeline, remove_dead_code);
  }
}

bool lower_uniforms(Pipeline& pipeline, bool packed, UniformLoads loads) {
  KILN_PASS(pipeline, lower_io,
            {ir::Mode::kUniform, packed ? ir::IoLayout::kScalar : ir::IoLayout::kVec4});
  return KILN_PASS(pipeline, lower_uniforms_to_buffer, loads);
}

void lower_variables_for_gpu(Pipeline& pipeline, const VariableOptions& options) {
  bool progress = KILN_PASS(pipeline, demote_terminations);
  progress |= KILN_PASS(pipeline, expand_indirect_refs,
                        {.max_bytes = kMaxSelectedBytes,
                         .only_where_cheaper = true,
                         .expands_inputs = options.expands_inputs});
  if (progress) {
    KILN_PASS(pipeline, split_variables);
    KILN_PASS(pipeline, promote_variables);
  }
  progress |= KILN_PASS(pipeline, lower_variables_to_scratch,
                        {.alignment = kScratchRowBytes, .clears = true});
  progress |= lower_uniforms(pipeline, options.packed_uniforms, options.uniform_loads);
  // Any of those may have built arithmetic on vectors.
  if (progress) KILN_PASS(pipeline, scalarise, options.scalarise);
}

void finish_for_gpu(Pipeline& pipeline, FinishOptions options) {
  KILN_PASS(pipeline, fuse_multiply_add);
  if (options.merges_accesses) KILN_PASS(pipeline, merge_memory_accesses, options.merge);
  KILN_PASS(pipeline, remove_dead_code);
  KILN_PASS(pipeline, sink_values);
}

}  // namespace kiln::passes
