// The atomics that become loops. Shared local memory has none of 64 bits, so those take turns under
// one lock for the workgroup.

#include "compiler_core/passes/atomics.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/targets/intel/passes.h"

namespace kiln::intel {
namespace {

using namespace ir;

constexpr MemoryAccess kLockWord{
    .space = Space::kShared, .visibility = Visibility::kCoherent, .align = 4};

bool has_wide_atomics(const Function& function) {
  for (const Value value : function.all()) {
    const Instr& instr = function[value];
    if (instr.op == Op::kAtomic && instr.type.bits() == 64 &&
        instr.as<MemoryAccess>().space == Space::kShared)
      return true;
  }
  return false;
}

// Atomic loads and stores are coherent ones, and must not see or leave half of an update.
bool needs_lock(const Builder& b, const Operation& operation) {
  if (!accesses_memory(operation.op)) return false;
  const auto access = operation.as<MemoryAccess>();
  return access.space == Space::kShared && passes::accessed_type(b, operation).bits() == 64 &&
         (operation.op == Op::kAtomic || access.visibility == Visibility::kCoherent);
}

Value update(Builder& b, const Operation& atomic) {
  auto access = atomic.as<MemoryAccess>();
  const AtomicOp op = std::exchange(access.atomic, AtomicOp::kNone);
  access.visibility = Visibility::kCoherent;
  const Value old = b.emit(Op::kLoad, atomic.type, {atomic[0], atomic[1]}, access);
  Value updated = atomic[2];
  if (op == AtomicOp::kCompareExchange) updated = b.select(b.ieq(old, atomic[3]), updated, old);
  if (const auto combiner = passes::combiner_of(op)) updated = b.alu(*combiner, {old, updated});
  b.emit(Op::kStore, kVoid, {atomic[0], atomic[1], updated}, access);
  return old;
}

// The lane that wins gives the lock back inside the loop, where the others of its thread wait.
Value under_lock(Builder& b, const Operation& operation, uint32_t lock) {
  const auto exchange = [&](uint32_t state) {
    MemoryAccess access = kLockWord;
    access.atomic = AtomicOp::kExchange;
    return b.emit(Op::kAtomic, kI32, {b.i32(0), b.i32(lock), b.i32(state)}, access);
  };
  const Value loop = b.begin_loop().scope;
  b.when(b.ieq(exchange(1), b.i32(0)), [&] {
    const Value result = operation.op == Op::kAtomic ? update(b, operation) : b.emit(operation);
    b.emit(Op::kBarrier, kVoid, {}, Barrier{.memory = Reach::kWorkgroup});
    exchange(0);
    b.break_to(loop, operation.type == kVoid ? Values{} : Values{result});
  });
  b.continue_loop(loop);
  const Values results = b.end();
  return results.empty() ? kNoValue : results.front();
}

}  // namespace

bool keep_helpers_from_float_atomics(Shader& shader) {
  const auto guard = [](Builder& b, const Operation& atomic) -> passes::Lowered {
    if (atomic.op != Op::kAtomic || atomic.as<MemoryAccess>().atomic < AtomicOp::kFadd)
      return std::nullopt;
    const Value choice = b.begin_if(b.emit(Op::kIsHelper, kBool));
    b.break_to(choice, {b.zero(atomic.type)});
    b.begin_else();
    b.break_to(choice, {b.emit(atomic)});
    return b.end().front();
  };
  return shader.launch.stage == Stage::kFragment && shader.entry().contains(Op::kAtomic) &&
         lower_operations(shader, {guard});
}

bool lock_wide_atomics(Shader& shader) {
  if (!has_wide_atomics(shader.entry())) return false;
  const uint32_t lock = (shader.launch.shared_bytes + 3) & ~3U;
  shader.launch.shared_bytes = lock + 4;

  const auto locked = [&](Builder& b, const Operation& operation) -> passes::Lowered {
    return needs_lock(b, operation) ? std::optional(under_lock(b, operation, lock)) : std::nullopt;
  };
  const std::array<Lowering, 2> lowerings = {passes::lower_float_atomics, locked};
  Builder b = builder_like(shader.entry());
  b.emit(Op::kStore, kVoid, {b.i32(0), b.i32(lock), b.i32(0)}, kLockWord);
  b.emit(Op::kBarrier, kVoid, {}, Barrier{Reach::kWorkgroup, Reach::kWorkgroup});
  b.set_lowerings(lowerings);
  Rewriter(b, shader.entry()).run();
  shader.entry() = b.finish();
  return true;
}

}  // namespace kiln::intel
