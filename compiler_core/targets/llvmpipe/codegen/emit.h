// From lowered IR to LLVM's.

#pragma once

#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/llvmpipe/machine.h"

namespace llvm {
class Module;
}

namespace kiln::llvmpipe {

// One invocation in each lane, from a masked function. Returns the workspace that the code needs.
exec::CpuWorkspace emit_soa(llvm::Module& module, const ir::Shader& shader,
                            const exec::Interface& interface, const Machine& machine);
// One pixel in each four lanes, from a shader that suits_aos.
void emit_aos(llvm::Module& module, const ir::Shader& shader, const Machine& machine);

}  // namespace kiln::llvmpipe
