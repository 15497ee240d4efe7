#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace llvm {
class TargetMachine;
}

namespace kiln::llvmpipe {

// A line for each instruction, after its offset.
std::string disassemble_code(const llvm::TargetMachine& target, llvm::StringRef code);

}  // namespace kiln::llvmpipe
