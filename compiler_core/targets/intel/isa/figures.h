// The figures of Intel code. A core is a subslice, its FPUs are Unit::kFma and its extended math
// kSfu. kVarying is the URB, the render targets and the pixel interpolator.

#pragma once

#include <span>

#include "compiler_core/targets/figures.h"
#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel {

// `width` is the number of invocations in a thread. That always has all 128 registers, so the
// occupancy is its share of 32.
gpu::Figures measure(std::span<const Instruction> program, Generation generation, unsigned width);

}  // namespace kiln::intel
