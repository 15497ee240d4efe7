#pragma once

#include "compiler_core/ir/builder.h"

namespace kiln::ir {

// Builds a loop that runs `build_body(index)` for each i32 below a count, which is not zero.
void build_counted_loop(Builder& b, uint32_t count, auto&& build_body) {
  const Builder::Loop loop = b.begin_loop({b.i32(0)});
  build_body(loop.params.front());
  const Value next = b.iadd(loop.params.front(), b.i32(1));
  b.when(b.ieq(next, b.i32(count)), [&] { b.break_to(loop.scope); });
  b.continue_loop(loop.scope, {next});
  b.end();
}

}  // namespace kiln::ir
