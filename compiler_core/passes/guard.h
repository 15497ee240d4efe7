// Keeps some invocations out of a whole shader.

#pragma once

#include "compiler_core/ir/rewriter.h"

namespace kiln::passes {

// The function then runs only where what `build_condition(builder)` gives is true.
void guard_function(ir::Function& function, auto&& build_condition) {
  ir::Builder b = builder_like(function);
  ir::Rewriter(b, function).run(b.begin_if(build_condition(b)), {});
  b.end();
  function = b.finish();
}

}  // namespace kiln::passes
