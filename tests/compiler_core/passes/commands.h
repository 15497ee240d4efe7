// The passes, by the names and options that text tests give them.

#pragma once

#include <string>

#include "compiler_core/passes/pipeline.h"

namespace kiln::passes {

// In text tests, the lanes of a subgroup and the samples of a pixel.
inline constexpr uint32_t kTestLanes = 4;
inline constexpr uint32_t kTestSamples = 2;

// A pass and its options, such as "flatten_ifs max_cost=8"; or "lower" and the lowerings that are
// to share a sweep.
Pass pass_for(const std::string& command);

}  // namespace kiln::passes
