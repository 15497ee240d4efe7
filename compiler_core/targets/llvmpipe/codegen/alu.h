#pragma once

#include "compiler_core/targets/llvmpipe/codegen/kernel.h"

namespace kiln::llvmpipe {

// An ALU instruction on LLVM operands that are all scalars or all vectors of one length. The
// condition of a select may be a scalar in either case. Comparisons give, and select takes, i1.
llvm::Value* emit_alu(Kernel& kernel, const ir::Instr& instr,
                      llvm::ArrayRef<llvm::Value*> operands);

}  // namespace kiln::llvmpipe
