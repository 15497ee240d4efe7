#pragma once

#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// Refuses types that are too deep or have too many parts, and functions with too many loops.
// SPIRV-Tools walks all of a type at each use, so one that doubles at each level would never end.
void check_sizes(const Module& module);

}  // namespace kiln::spirv
