// Gives a random compute program the form in which the OpenCL pipeline takes a kernel.

#pragma once

#include <cstdint>

#include "tests/conformance/random/program.h"

namespace kiln::conformance::random {

// Who gives the size of a workgroup, and its local memory.
enum class SizedBy : uint8_t { kKernel, kLaunch };

// Each block of the scenario's memory becomes a pointer argument. The program must have been made
// for Features::kernels.
Program kernel_of(Program original, SizedBy sized_by);

// A compute program's memory, as its kernel's scenario holds it.
Memory in_one_heap(const Memory& memory);

}  // namespace kiln::conformance::random
