// Keeps validation linear in the size of a function.
//
// SPIRV-Tools checks structure and dominance by climbing the dominator tree, which takes quadratic
// time, but it checks neither in unreachable blocks. So where Kiln can prove both itself, the
// validator is shown a copy whose code is unreachable, and checks all the rest.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// Words that are valid only if the module is. Nothing if it is short or nothing is proven.
// Refuses control flow that is past a limit.
std::optional<std::vector<uint32_t>> hide_proven_control_flow(const Module& module);

}  // namespace kiln::spirv
