// A rough price for instructions, which passes weigh against their limits.

#pragma once

#include "compiler_core/ir/function.h"

namespace kiln::passes {

// In additions.
inline uint32_t cost_of(const ir::Function& function, ir::Value value) {
  using ir::Op;
  const Op op = function.op(value);
  if (has(op, ir::kApproximate) || op == Op::kImage || op == Op::kAtomic) return 12;
  if (has(op, ir::kCostly | ir::kOpens)) return 4;
  if (is_alu(op)) return function.type(value).components();
  return has(op, ir::kReads | ir::kEffect) ? 2 : 0;
}

}  // namespace kiln::passes
