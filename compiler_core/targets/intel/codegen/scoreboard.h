// The last step before assembly: what the hardware leaves it to software to keep in order.

#pragma once

#include <vector>

#include "compiler_core/targets/intel/isa/instruction.h"

namespace kiln::intel {

// Applies the workarounds, and on Gen12 gives each instruction its Dependency. It may insert
// instructions, and then renumbers the jumps, which are indices.
//
// An indirect operand is taken to touch every register. To wait for a message that nothing reads,
// such as a fence, follow it with `sync.nop` whose source is the response: that source is removed
// here, and before Gen12 the instruction becomes a move to null.
void resolve_hazards(std::vector<Instruction>& program, Generation generation);

}  // namespace kiln::intel
