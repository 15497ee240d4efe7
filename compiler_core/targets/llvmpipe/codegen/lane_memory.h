// Memory in which each lane has its own copy of every word, side by side: scratch, inputs, outputs
// and image operands. A uniform index makes a plain vector access.

#pragma once

#include "compiler_core/targets/llvmpipe/codegen/kernel.h"

namespace kiln::llvmpipe {

// A component as one or two 32-bit words, and back. See exec::Slot for the encoding.
Components to_words(Kernel& kernel, ir::Scalar scalar, llvm::Value* component);
llvm::Value* from_words(Kernel& kernel, ir::Scalar scalar, llvm::ArrayRef<llvm::Value*> words);

class LaneMemory {
 public:
  // `row_words` is the distance from a lane's word to its next.
  LaneMemory(Kernel& kernel, llvm::Value* data, uint32_t row_words)
      : kernel_(kernel), data_(data), row_words_(row_words) {}

  // `word` is an i32, uniform or varying, and must be in range in every lane.
  llvm::Value* load(ir::Scalar scalar, llvm::Value* word);
  // Null for `active` stands for all lanes.
  void store(ir::Scalar scalar, llvm::Value* word, llvm::Value* component, llvm::Value* active);

 private:
  llvm::Value* address(llvm::Value* word, uint32_t further);
  llvm::Value* load_row(llvm::Type* type, llvm::Value* address);

  Kernel& kernel_;
  llvm::Value* data_;
  uint32_t row_words_;
};

}  // namespace kiln::llvmpipe
