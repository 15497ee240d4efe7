// The active lanes take their turns in a loop. One thread runs a whole workgroup, so atomics on
// shared memory need no lock.

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler_core/targets/llvmpipe/codegen/memory.h"

namespace kiln::llvmpipe {
namespace {

using ir::AtomicOp;
using llvm::AtomicRMWInst;
using llvm::Value;

AtomicRMWInst::BinOp llvm_op(AtomicOp op) {
  switch (op) {
    case AtomicOp::kAdd: return AtomicRMWInst::Add;
    case AtomicOp::kSmin: return AtomicRMWInst::Min;
    case AtomicOp::kUmin: return AtomicRMWInst::UMin;
    case AtomicOp::kSmax: return AtomicRMWInst::Max;
    case AtomicOp::kUmax: return AtomicRMWInst::UMax;
    case AtomicOp::kAnd: return AtomicRMWInst::And;
    case AtomicOp::kOr: return AtomicRMWInst::Or;
    case AtomicOp::kXor: return AtomicRMWInst::Xor;
    case AtomicOp::kFadd: return AtomicRMWInst::FAdd;
    case AtomicOp::kFmin: return AtomicRMWInst::FMin;
    case AtomicOp::kFmax: return AtomicRMWInst::FMax;
    default: return AtomicRMWInst::Xchg;
  }
}

// Returns the old value.
Value* update(llvm::IRBuilder<>& b, const Region& region, Value* address, const Atomic& atomic) {
  constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
  const bool compares = atomic.op == AtomicOp::kCompareExchange;
  if (region.is_shared_by_threads) {
    if (!compares)
      return b.CreateAtomicRMW(llvm_op(atomic.op), address, atomic.value, {}, kRelaxed);
    return b.CreateExtractValue(
        b.CreateAtomicCmpXchg(address, atomic.comparator, atomic.value, {}, kRelaxed, kRelaxed), 0);
  }
  Value* old = b.CreateLoad(atomic.value->getType(), address);
  b.CreateStore(compares ? b.CreateSelect(b.CreateICmpEQ(old, atomic.comparator), atomic.value, old)
                         : llvm::buildAtomicRMWValue(llvm_op(atomic.op), b, old, atomic.value),
                address);
  return old;
}

// A value that a loop reads one lane at a time.
class LaneArray {
 public:
  LaneArray(Kernel& kernel, Value* value) : b_(kernel.b), value_(value) {
    if (value == nullptr || !varies(value)) return;
    slot_ = kernel.stack_slot(value->getType());
    b_.CreateStore(value, slot_);
  }

  Value* read(Value* lane) {
    return slot_ == nullptr ? value_ : b_.CreateLoad(element(), address(lane));
  }
  void write(Value* lane, Value* scalar) { b_.CreateStore(scalar, address(lane)); }
  Value* read_all() { return b_.CreateLoad(value_->getType(), slot_); }

 private:
  llvm::Type* element() const { return value_->getType()->getScalarType(); }
  Value* address(Value* lane) {
    return b_.CreateGEP(element(), slot_, b_.CreateZExt(lane, b_.getInt64Ty()));
  }

  llvm::IRBuilder<>& b_;
  Value* const value_;
  Value* slot_ = nullptr;
};

}  // namespace

Value* emit_atomic(Kernel& kernel, const Access& access, const Atomic& atomic) {
  llvm::IRBuilder<>& b = kernel.b;
  Value* lanes = kernel.lane_bits(access.active);
  if (Value* in_range = emit_in_range(kernel, access, 0)) {
    lanes = varies(in_range) ? b.CreateAnd(lanes, kernel.lane_bits(in_range))
                             : b.CreateSelect(in_range, lanes, b.getInt32(0));
  }
  LaneArray data(kernel, access.region.data);
  LaneArray offsets(kernel, access.offset);
  LaneArray values(kernel, atomic.value);
  LaneArray comparators(kernel, atomic.comparator);
  Value* zeros =
      llvm::Constant::getNullValue(kernel.lanes_of(atomic.value->getType()->getScalarType()));
  LaneArray results(kernel, atomic.result_is_used ? zeros : nullptr);

  llvm::BasicBlock* before = b.GetInsertBlock();
  llvm::BasicBlock* turn = kernel.new_block();
  llvm::BasicBlock* after = kernel.new_block();
  b.CreateCondBr(b.CreateIsNull(lanes), after, turn);
  kernel.enter(turn);
  llvm::PHINode* waiting = b.CreatePHI(b.getInt32Ty(), 2);
  Value* lane = b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, waiting, b.getTrue());
  Value* old = update(b, access.region, b.CreatePtrAdd(data.read(lane), offsets.read(lane)),
                      {atomic.op, values.read(lane), comparators.read(lane)});
  if (atomic.result_is_used) results.write(lane, old);
  Value* rest = b.CreateAnd(waiting, b.CreateSub(waiting, b.getInt32(1)));
  waiting->addIncoming(lanes, before);
  waiting->addIncoming(rest, turn);
  b.CreateCondBr(b.CreateIsNull(rest), after, turn);
  kernel.enter(after);
  return atomic.result_is_used ? results.read_all() : zeros;
}

}  // namespace kiln::llvmpipe
