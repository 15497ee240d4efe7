// The CPU target.

#pragma once

#include <memory>

#include "compiler_core/targets/back_end.h"

namespace kiln::llvmpipe {

std::unique_ptr<BackEnd> make_back_end();

}  // namespace kiln::llvmpipe
