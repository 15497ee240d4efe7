// How 32-bit integers vary across the lanes of a masked function. That decides whether a memory
// access can be a few vector moves rather than a gather, and whether it needs a bounds check.

#pragma once

#include <cstdint>

#include "compiler_core/ir/divergence.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/llvmpipe/machine.h"

namespace kiln::llvmpipe {

struct LaneFacts {
  // The lanes fall into runs of this length, a power of two. 1 if nothing is known.
  uint32_t run = 1;
  // Within a run, each lane's value is the one before plus this.
  uint32_t stride = 0;
  // If not, the stride is a good guess that code must check: a clamp or a mask may break it.
  bool is_certain = true;
  // All runs are alike.
  bool repeats = false;
  // No lane's value, active or not, is larger.
  uint32_t max = UINT32_MAX;
};

ir::ValueMap<LaneFacts> find_lane_facts(const ir::Shader& shader, const ir::ScopeTree& tree,
                                        const ir::Divergence& divergence, const Machine& machine);

}  // namespace kiln::llvmpipe
