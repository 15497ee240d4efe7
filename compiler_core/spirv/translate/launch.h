// An entry point's execution modes.

#pragma once

#include "compiler_core/exec/interface.h"
#include "compiler_core/spirv/translate/constants.h"

namespace kiln::spirv::to_ir {

// All but the sizes that follow from the variables in use.
exec::Launch read_launch(Stage stage, const Catalogue& catalogue, const Constants& constants);

}  // namespace kiln::spirv::to_ir
