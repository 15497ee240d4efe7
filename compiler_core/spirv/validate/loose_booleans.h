#pragma once

#include <optional>

#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

// OpenGL lets a loose uniform hold booleans, and SPIRV-Tools does not. For a module with such a
// uniform, gives one to validate in its place, whose loose uniforms are private variables.
std::optional<Module> hide_loose_booleans(const Module& module);

}  // namespace kiln::spirv
