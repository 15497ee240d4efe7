// Makes what selection asks for out of the instructions and modifiers that Bifrost has.

#pragma once

#include "compiler_core/targets/mali/codegen/emitter.h"

namespace kiln::mali::codegen {

Operand emit_for_bifrost(Emitter& emitter, const Instruction& instruction, Inputs inputs,
                         const Extras& extras);

// Whether the instruction stands for both halves of a tuple, until the scheduler splits it.
bool fills_tuple(const Instruction& instruction);

Unit unit_on_bifrost(const Instruction& instruction);

}  // namespace kiln::mali::codegen
