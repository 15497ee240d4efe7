// Describes Mesa's code as a Kiln artifact, so that the simulator's own driver can launch it.

#pragma once

#include "compiler_core/targets/mali/abi.h"
#include "tests/support/mesa_mali.h"

namespace kiln::mali {

// The layouts are those of PanVK in Mesa 26.1, for a pipeline layout with just these bindings.
Executable artifact_of(const test::MesaBinary& binary, const exec::Interface& interface,
                       Family family);

}  // namespace kiln::mali
