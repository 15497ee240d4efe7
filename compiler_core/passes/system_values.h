// The system values that a GPU's code works out from a few others.

#pragma once

#include "compiler_core/ir/shader.h"
#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {

// Whether a fragment shader asks to run once for each sample.
bool runs_per_sample(const ir::Shader& shader);
// Whether its result depends on which invocations share a subgroup.
bool shows_subgroup_size(const ir::Instr& instr);

// The local index, the subgroup's id, the number of subgroups and the live lanes, from kLocalId,
// kSubgroupSize and, if the launch has no size, kWorkgroupSize. An axis of one has an id of zero.
Lowered lower_workgroup_values(ir::Builder& b, const ir::Operation& operation,
                               const exec::Launch& launch);

struct SystemValueOptions {
  uint32_t lanes = 0;
  uint32_t samples = 1;
  // The fragment's coordinate, which the machine gives at the pixel's centre, is its sample's.
  bool per_sample = false;
};
// The subgroup's size, the other names of vertex and instance, sample positions and shading rates.
// A fragment is always one pixel.
Lowered lower_derived_values(ir::Builder& b, const ir::Operation& operation,
                             SystemValueOptions options);

}  // namespace kiln::passes
