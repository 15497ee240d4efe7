#pragma once

#include "compiler_core/ir/shader.h"

namespace kiln::ir {

// Throws a Refusal that names the first rule of the IR that the shader breaks.
void verify(const Shader& shader);

}  // namespace kiln::ir
