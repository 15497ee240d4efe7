// GLSL's functions that pack vectors into words, and unpack them.

#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include "compiler_core/spirv/translate/idioms.h"

namespace kiln::spirv::to_ir {

// kNoValue for any other instruction.
Value build_packing(Builder& b, GLSLstd450 function, Value operand);

}  // namespace kiln::spirv::to_ir
