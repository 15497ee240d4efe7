// Works out the value of an OpSpecConstantOp.

#pragma once

#include "compiler_core/spirv/translate/translation.h"

namespace kiln::spirv::to_ir {

void fold_constant_operation(Translation& translation, Instruction constant);

}  // namespace kiln::spirv::to_ir
