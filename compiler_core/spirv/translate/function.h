// Builds one function by carrying out its plan.

#pragma once

#include "compiler_core/spirv/translate/translation.h"

namespace kiln::spirv::to_ir {

// Its callees must have been translated.
ir::Function translate_function(Translation& translation, const FunctionCode& code);

}  // namespace kiln::spirv::to_ir
