#pragma once

#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {

// What `scalarise` does to one operation.
Lowered split_operation(ir::Builder& b, const ir::Operation& operation, ScalariseOptions options);

}  // namespace kiln::passes
