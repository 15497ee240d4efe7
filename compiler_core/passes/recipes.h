// The runs of passes that all targets share.

#pragma once

#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/pipeline.h"

namespace kiln::passes {

// Once for a module, whatever the targets: one function, in SSA, with its vectors still whole.
void preprocess(Pipeline& pipeline);

struct OptimiseOptions {
  FlattenOptions flatten;
  UnrollOptions unroll;
  ForwardOptions forward;
  ScalariseOptions scalarise;
};
// A fixed number of rounds, on scalarised code.
void optimise(Pipeline& pipeline, const OptimiseOptions& options);

// The same for a GPU's shader, whose conditions are first propagated.
void optimise_for_gpu(Pipeline& pipeline, const OptimiseOptions& options);

struct VariableOptions {
  // The stage's inputs are in registers, and so take no computed index.
  bool expands_inputs = true;
  bool packed_uniforms = false;
  UniformLoads uniform_loads = UniformLoads::kByByte;
  ScalariseOptions scalarise;
};
// Leaves a GPU's scalarised shader with no terminate, and no variables but its inputs and outputs.
void lower_variables_for_gpu(Pipeline& pipeline, const VariableOptions& options);

struct FinishOptions {
  bool merges_accesses = true;
  MergeOptions merge;
};
// Once a GPU's operations are lowered and there is no dead code: fuses, merges and sinks.
void finish_for_gpu(Pipeline& pipeline, FinishOptions options = {});

// Makes loose uniforms, packed or in slots, into a buffer. Returns whether there were any.
bool lower_uniforms(Pipeline& pipeline, bool packed, UniformLoads loads);

// Splits a kernel's pointers, and turns what private objects it can into SSA values. Returns
// whether it turned any.
bool promote_objects(Pipeline& pipeline);

// Turns what local variables it can into scalar SSA values.
void promote_to_scalars(Pipeline& pipeline, ScalariseOptions options = {});

}  // namespace kiln::passes
