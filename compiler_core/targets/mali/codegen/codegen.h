// From lowered IR (lowered.h) to a Mali artifact (abi.h).

#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "compiler_core/targets/figures.h"
#include "compiler_core/targets/mali/abi.h"
#include "compiler_core/targets/mali/lowered.h"

namespace kiln::mali {

struct Generated {
  Executable executable;
  // Summed over its programs, but registers and occupancy are the worst one's.
  gpu::Costs costs;
};

// `interface` is the shader's as it was declared, and `placements` has one for each binding of the
// shader. Throws a Refusal that names what it cannot compile.
Generated generate(const ir::Shader& shader, const Machine& machine, exec::Interface interface,
                   std::span<const Placement> placements);

// Each program's uniforms and instructions.
std::string disassemble(const Executable& executable);

}  // namespace kiln::mali
