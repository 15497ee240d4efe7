// From lowered IR (lowered.h) to an Intel artifact (abi.h).

#pragma once

#include <cstdint>
#include <string>

#include "compiler_core/targets/figures.h"
#include "compiler_core/targets/intel/abi.h"
#include "compiler_core/targets/intel/lowered.h"

namespace kiln::intel {

struct Generated {
  Executable executable;
  gpu::Costs costs;
};

// Throws a Refusal that names what it cannot compile.
Generated generate(const ir::Shader& shader, const Machine& machine);

// The program's pushed data and its instructions.
std::string disassemble(const Executable& executable);

}  // namespace kiln::intel
