// The back end for Intel's Gen7.5, Gen9 and Gen12 GPUs.

#pragma once

#include <memory>

#include "compiler_core/targets/back_end.h"

namespace kiln::intel {

std::unique_ptr<BackEnd> make_back_end();

}  // namespace kiln::intel
