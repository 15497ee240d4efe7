#pragma once

#include "compiler_core/ir/shader.h"

namespace kiln::ir {

// Throws a Refusal that names the first rule of the IR that the shader breaks.
void verify(const Shader& shader);
// The same, but the last function may be a library's, and so have params.
void verify_as_library(const Shader& shader);

}  // namespace kiln::ir
