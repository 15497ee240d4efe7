// Linear algebra. A matrix is the list of its columns.

#pragma once

#include "compiler_core/spirv/translate/frame.h"

namespace kiln::spirv::to_ir {

Value cross_product(Frame& frame, Value x, Value y);
// Of a square matrix.
Value determinant(Frame& frame, const Values& matrix);
Values inverse(Frame& frame, const Values& matrix);

}  // namespace kiln::spirv::to_ir
