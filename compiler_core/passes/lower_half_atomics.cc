#include "compiler_core/passes/lowerings.h"

namespace kiln::passes {

using namespace ir;

Lowered lower_half_atomics(Builder& b, const Operation& operation) {
  if (operation.op != Op::kAtomic || operation.type != kF16) return std::nullopt;
  auto access = operation.as<MemoryAccess>();
  if (access.atomic < AtomicOp::kFadd) return std::nullopt;
  const Op combine = access.atomic == AtomicOp::kFadd   ? Op::kFadd
                     : access.atomic == AtomicOp::kFmin ? Op::kFmin
                                                        : Op::kFmax;
  access.atomic = AtomicOp::kCompareExchange;

  // A wrong first guess costs one round, as a load would.
  const Builder::Loop loop = b.begin_loop({b.zero(kI16)});
  const Value expected = loop.params.front();
  const Value old = b.bitcast(Scalar::kF16, expected);
  const Value wanted = b.bitcast(Scalar::kI16, b.alu(combine, {old, operation[2]}));
  const Value found =
      b.emit(Op::kAtomic, kI16, {operation[0], operation[1], wanted, expected}, access);
  b.when(b.ieq(found, expected), [&] { b.break_to(loop.scope, {old}); });
  b.continue_loop(loop.scope, {found});
  return b.end().front();
}

}  // namespace kiln::passes
