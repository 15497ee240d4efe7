// What atomic instructions need of images.

#pragma once

#include "compiler_core/spirv/translate/frame.h"

namespace kiln::spirv::to_ir {

// Returns the old value. The comparator is kNoValue unless the operation has one.
Value texel_atomic(Builder& b, const Pointer& texel, ir::AtomicOp op, Value data, Value comparator);

}  // namespace kiln::spirv::to_ir
