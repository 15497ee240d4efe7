#pragma once

#include "compiler_core/ir/builder.h"

namespace kiln::ir {

// Computes operations on constants, and sees through copies, vectors and swizzles. Gives kNoValue
// where there is nothing to do.
Value fold(Builder& builder, const Operation& operation);

}  // namespace kiln::ir
