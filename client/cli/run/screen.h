// Runs a fragment shader once for each pixel of a picture.

#pragma once

#include <absl/functional/function_ref.h>

#include "client/cli/run/picture.h"
#include "compiler_core/exec/job.h"

namespace kiln::cli {

using RunJob = absl::FunctionRef<exec::Attributes(const exec::Job&)>;

// Returns the colour at location 0. `job` has the resources, and `run` is called for each band of
// rows. Throws a Refusal if the shader has no such colour, or an input that a screen lacks.
Picture draw_screen(const exec::Interface& interface, Extent size, exec::Job job, RunJob run);

}  // namespace kiln::cli
