// Atomics of both generations, fences and barriers.
//
// SPIR-V wants scopes and orders as constants. One that is not gets the strongest in its place.

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler_core/opencl_c/built_in_call.h"

namespace kiln::opencl_c {
namespace {

using enum spv::Op;
using enum spv::MemorySemanticsMask;
using Semantics = spv::MemorySemanticsMask;

// By the values of OpenCL C's memory_scope, memory_order and cl_mem_fence_flags.
constexpr std::array kScopes = {spv::Scope::Invocation, spv::Scope::Workgroup, spv::Scope::Device,
                                spv::Scope::CrossDevice, spv::Scope::Subgroup};
constexpr std::array kOrders = {MaskNone, Acquire,        Acquire,
                                Release,  AcquireRelease, SequentiallyConsistent};
constexpr std::array kMemoryOfFlag = {WorkgroupMemory, CrossWorkgroupMemory, ImageMemory};

std::optional<uint64_t> constant_argument(const BuiltInCall& call, unsigned index) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(call.argument(index));
  return constant ? std::optional(constant->getZExtValue()) : std::nullopt;
}

spv::Scope scope_at(const BuiltInCall& call, unsigned index, spv::Scope if_absent) {
  if (index >= call.argument_count()) return if_absent;
  const uint64_t scope = constant_argument(call, index).value_or(kScopes.size());
  return scope < kScopes.size() ? kScopes[scope] : spv::Scope::Device;
}

Semantics order_at(const BuiltInCall& call, unsigned index) {
  if (index >= call.argument_count()) return SequentiallyConsistent;
  const uint64_t order = constant_argument(call, index).value_or(kOrders.size());
  return order < kOrders.size() ? kOrders[order] : SequentiallyConsistent;
}

Semantics fenced_memory(const BuiltInCall& call) {
  const uint64_t flags = constant_argument(call, 0).value_or(UINT64_MAX);
  Semantics memory = MaskNone;
  for (size_t bit = 0; bit < kMemoryOfFlag.size(); ++bit) {
    if ((flags >> bit & 1) != 0) memory = memory | kMemoryOfFlag[bit];
  }
  return memory;
}

llvm::Value* word(BuiltInCall& call, auto enumerant) {
  return call.builder().getInt32(static_cast<uint32_t>(enumerant));
}

llvm::Value* fence(BuiltInCall& call, spv::Scope scope, Semantics order) {
  return call.emit({OpMemoryBarrier}, call.type(),
                   {word(call, scope), word(call, order | fenced_memory(call))});
}

llvm::Value* barrier(BuiltInCall& call, spv::Scope group) {
  return call.emit({OpControlBarrier}, call.type(),
                   {word(call, group), word(call, scope_at(call, 1, group)),
                    word(call, SequentiallyConsistent | fenced_memory(call))});
}

// OpNop if the name is that of no such operation.
spv::Op update_named(llvm::StringRef name, const BuiltInCall& call) {
  if (name == "xchg" || name == "exchange") return OpAtomicExchange;
  // Programs overload these for floats.
  if (!call.type()->isIntegerTy()) return OpNop;
  const bool is_unsigned = call.is_unsigned();
  return llvm::StringSwitch<spv::Op>(name)
      .Case("add", OpAtomicIAdd)
      .Case("sub", OpAtomicISub)
      .Case("and", OpAtomicAnd)
      .Case("or", OpAtomicOr)
      .Case("xor", OpAtomicXor)
      .Case("min", is_unsigned ? OpAtomicUMin : OpAtomicSMin)
      .Case("max", is_unsigned ? OpAtomicUMax : OpAtomicSMax)
      .Default(OpNop);
}

// Works on the bits of floats.
class Atomic {
 public:
  Atomic(BuiltInCall& call, spv::Scope scope, Semantics order)
      : call_(call),
        builder_(call.builder()),
        scope_(word(call, scope)),
        semantics_(word(
            call, order == MaskNone ? order : order | WorkgroupMemory | CrossWorkgroupMemory)) {}

  llvm::Value* load() {
    return result(
        call_.emit({OpAtomicLoad}, bits_type(call_.type()), {pointer(), scope_, semantics_}));
  }
  llvm::Value* store(llvm::Value* value) {
    return call_.emit({OpAtomicStore}, call_.type(), {pointer(), scope_, semantics_, bits(value)});
  }
  llvm::Value* update(spv::Op op, llvm::Value* value) {
    return result(call_.emit({op}, bits_type(value->getType()),
                             {pointer(), scope_, semantics_, bits(value)}));
  }
  llvm::Value* test_and_set() {
    llvm::Value* const one = builder_.getInt32(1);
    return builder_.CreateIsNotNull(
        call_.emit({OpAtomicExchange}, one->getType(), {pointer(), scope_, semantics_, one}));
  }
  llvm::Value* swap_if(llvm::Value* expected, llvm::Value* desired) {
    // A failure may not release, and takes the strongest order that is left.
    const bool is_relaxed = llvm::cast<llvm::Constant>(semantics_)->isNullValue();
    llvm::Value* const on_failure =
        is_relaxed ? semantics_ : word(call_, Acquire | WorkgroupMemory | CrossWorkgroupMemory);
    return call_.emit({OpAtomicCompareExchange}, expected->getType(),
                      {pointer(), scope_, semantics_, on_failure, desired, expected});
  }
  llvm::Value* compare_exchange() {
    llvm::Value* const desired = bits(call_.argument(2));
    llvm::Value* const home = call_.argument(1);
    llvm::Value* const expected = builder_.CreateLoad(desired->getType(), home);
    llvm::Value* const found = swap_if(expected, desired);
    llvm::StoreInst* const write_back = builder_.CreateStore(found, home);
    llvm::Value* const has_swapped = builder_.CreateICmpEQ(found, expected);
    // Only a failure writes back: a success may have handed that memory to another work-item, as
    // pushing a node on a list does. A private variable cannot tell, and is spared the branch.
    if (!llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(home))) {
      llvm::Value* const has_failed = builder_.CreateICmpNE(found, expected);
      llvm::Instruction* const on_failure = llvm::SplitBlockAndInsertIfThen(
          has_failed, builder_.GetInsertPoint(), /*Unreachable=*/false);
      write_back->moveBefore(on_failure->getIterator());
    }
    return has_swapped;
  }

 private:
  llvm::Value* pointer() const { return call_.argument(0); }
  llvm::Type* bits_type(const llvm::Type* type) {
    return builder_.getIntNTy(type->getScalarSizeInBits());
  }
  llvm::Value* bits(llvm::Value* value) {
    return builder_.CreateBitCast(value, bits_type(value->getType()));
  }
  llvm::Value* result(llvm::Value* found) { return builder_.CreateBitCast(found, call_.type()); }

  BuiltInCall& call_;
  llvm::IRBuilder<>& builder_;
  llvm::Value* const scope_;
  llvm::Value* const semantics_;
};

// Those of OpenCL 1, which order nothing.
llvm::Value* lower_old_atomic(BuiltInCall& call, llvm::StringRef name) {
  Atomic atomic(call, spv::Scope::Device, MaskNone);
  if (name == "inc" || name == "dec") {
    return atomic.update(name == "inc" ? OpAtomicIAdd : OpAtomicISub,
                         llvm::ConstantInt::get(call.type(), 1));
  }
  if (name == "cmpxchg") return atomic.swap_if(call.argument(1), call.argument(2));
  const spv::Op op = update_named(name, call);
  return op == OpNop ? nullptr : atomic.update(op, call.argument(1));
}

llvm::Value* lower_c11_atomic(BuiltInCall& call, llvm::StringRef name) {
  // The order follows the operands, and the scope follows all the orders.
  const auto atomic = [&](unsigned operands, unsigned orders = 1) {
    return Atomic(call, scope_at(call, operands + orders, spv::Scope::Device),
                  order_at(call, operands));
  };
  if (name == "init") return call.builder().CreateStore(call.argument(1), call.argument(0));
  if (name == "load") return atomic(1).load();
  if (name == "store") return atomic(2).store(call.argument(1));
  if (name == "flag_clear") return atomic(1).store(call.builder().getInt32(0));
  if (name == "flag_test_and_set") return atomic(1).test_and_set();
  if (name == "compare_exchange_strong" || name == "compare_exchange_weak")
    return atomic(3, 2).compare_exchange();
  if (!name.consume_front("fetch_") && name != "exchange") return nullptr;
  const spv::Op op = update_named(name, call);
  return op == OpNop ? nullptr : atomic(2).update(op, call.argument(1));
}

}  // namespace

llvm::Value* lower_atomic(BuiltInCall& call) {
  llvm::StringRef name = call.name();
  if (!name.consume_front("atomic_") && !name.consume_front("atom_")) return nullptr;
  name.consume_back("_explicit");
  llvm::Value* const lowered = lower_c11_atomic(call, name);
  return lowered ? lowered : lower_old_atomic(call, name);
}

llvm::Value* lower_barrier(BuiltInCall& call) {
  const llvm::StringRef name = call.name();
  if (name == "barrier" || name == "work_group_barrier")
    return barrier(call, spv::Scope::Workgroup);
  if (name == "sub_group_barrier") return barrier(call, spv::Scope::Subgroup);
  // Programs count on these across workgroups, though the specification promises less.
  if (name == "mem_fence") return fence(call, spv::Scope::Device, AcquireRelease);
  if (name == "read_mem_fence") return fence(call, spv::Scope::Device, Acquire);
  if (name == "write_mem_fence") return fence(call, spv::Scope::Device, Release);
  if (name != "atomic_work_item_fence") return nullptr;
  return fence(call, scope_at(call, 2, spv::Scope::Device), order_at(call, 1));
}

}  // namespace kiln::opencl_c
