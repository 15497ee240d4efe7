// How far an ALU result may stray: Vulkan's "Precision and Operation of SPIR-V Instructions".

#pragma once

#include <cstdint>

#include "compiler_core/interp/liberties.h"

namespace kiln::interp {

// As numbers, rather than as bits.
bool reads_floats(ir::Op op);
bool gives_floats(ir::Op op);

// Whether any value would do in place of `result`.
bool is_unspecified(const Calculation& calculation, uint64_t result);

// The absolute error allowed in a float result. Never more than Vulkan allows, and less where real
// implementations do far better.
double error_bound(const Calculation& calculation, double result);

// The error that a sum or product might have had if its expression had been rearranged.
double rearrangement_bound(const Calculation& calculation, double result);

}  // namespace kiln::interp
