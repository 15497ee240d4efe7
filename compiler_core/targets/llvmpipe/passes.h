// The passes that stand in for a GPU's fixed functions.

#pragma once

#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/llvmpipe/machine.h"

namespace kiln::llvmpipe {

// Turns demote and terminate into a helper flag that guards writes, and the kDiscarded output.
bool lower_discards(ir::Shader& shader);
// Turns a geometry shader's outputs into arrays over the vertices that it emits.
bool lower_emits(ir::Shader& shader);
// Keeps lanes that hold no invocation out of the shader, where they could do harm.
bool guard_spare_lanes(ir::Shader& shader, const Machine& machine);
// Inputs arrive interpolated at the centre, so other points are reached along their derivatives.
bool lower_interpolation(ir::Shader& shader, const Machine& machine);
// Makes inputs of the system values that the caller supplies, and computes most of the others.
bool lower_system_values(ir::Shader& shader, const Machine& machine);

// Whether a shader that has not been lowered is simple enough for the AoS path.
bool suits_aos(const ir::Shader& shader);

}  // namespace kiln::llvmpipe
