// From SPIR-V to the IR.

#pragma once

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// The module must have passed validation. Throws a Refusal.
ir::Shader translate(const Module& module, const EntryPoint& entry_point,
                     const Specialisation& specialisation,
                     ir::Simplification level = ir::Simplification::kFull);

}  // namespace kiln::spirv
