// Arm's Mali GPUs: Bifrost and Valhall.

#pragma once

#include <memory>

#include "compiler_core/targets/back_end.h"

namespace kiln::mali {

std::unique_ptr<BackEnd> make_back_end();

}  // namespace kiln::mali
