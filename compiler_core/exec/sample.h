// The image operations that use a sampler: kSample, kGather and kQueryLod.

#pragma once

#include "compiler_core/exec/image_lanes.h"

namespace kiln::exec {

// The texture is not null.
void run_sampling(const ImageLanes& group, const Sampler& sampler);

}  // namespace kiln::exec
