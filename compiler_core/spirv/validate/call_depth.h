#pragma once

#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// Refuses calls that nest past kMaxCallDepth. SPIRV-Tools walks the call graph from every function,
// so it must not be shown a long chain.
void check_call_depth(const Module& module);

}  // namespace kiln::spirv
