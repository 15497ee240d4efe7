// The runs of passes that take a preprocessed shader to the IR of lowered.h.

#pragma once

#include "compiler_core/passes/recipes.h"
#include "compiler_core/targets/intel/lowered.h"

namespace kiln::intel {

// These two read only Machine::optimises, Machine::robust and has_vec4, so generations can share
// their work.
passes::OptimiseOptions optimise_options(const Machine& machine);
// For shaders; the OpenCL pipeline does the same for kernels.
void optimise(passes::Pipeline& pipeline, const Machine& machine);

void lower(passes::Pipeline& pipeline, const Machine& machine);

}  // namespace kiln::intel
