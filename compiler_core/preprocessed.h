#pragma once

#include "compiler_core/ir/shader.h"

namespace kiln {

// Refuses a verified shader that is not as targets expect to get it: one that uses what its stage
// lacks, or what only lowering makes. Neither SPIR-V's validator nor the IR's knows these rules.
void check_preprocessed(const ir::Shader& shader);

}  // namespace kiln
