// LLVM's code generation passes, less those that Kiln's own make needless. Setting them up costs as
// much as a small compile, so one pipeline serves many modules.

#pragma once

#include <kiln/v1/compile.pb.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

#include "compiler_core/exec/cpu_isa.h"

namespace kiln::llvmpipe {

class LlvmPipeline {
 public:
  explicit LlvmPipeline(exec::CpuIsa isa);

  const llvm::TargetMachine& target() const { return *target_; }
  // Gives an ELF object, and fills in the figures that machine code shows.
  std::string run(llvm::Module& module, v1::ShaderStats& stats);

 private:
  std::unique_ptr<llvm::TargetMachine> target_;
  llvm::SmallVector<char, 0> object_;
  llvm::raw_svector_ostream stream_{object_};
  v1::ShaderStats stats_;
  std::unique_ptr<llvm::legacy::PassManager> passes_;
};

}  // namespace kiln::llvmpipe
