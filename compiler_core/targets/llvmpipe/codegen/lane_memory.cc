#include "compiler_core/targets/llvmpipe/codegen/lane_memory.h"

namespace kiln::llvmpipe {
namespace {

using ir::Scalar;
using llvm::Value;

constexpr llvm::Align kWordAlign = llvm::Align::Constant<4>();

llvm::Type* integers_like(Value* value, uint32_t bits) {
  return value->getType()->getWithNewType(llvm::Type::getIntNTy(value->getContext(), bits));
}

}  // namespace

Components to_words(Kernel& kernel, Scalar scalar, Value* component) {
  llvm::IRBuilder<>& b = kernel.b;
  const uint32_t bits = ir::bits_of(scalar);
  if (bits == 32) return {component};
  llvm::Type* word = integers_like(component, 32);
  Value* number = scalar == Scalar::kBool
                      ? kernel.to_predicate(component)
                      : b.CreateBitCast(component, integers_like(component, bits));
  if (bits < 32) return {b.CreateZExt(number, word)};
  return {b.CreateTrunc(number, word), b.CreateTrunc(b.CreateLShr(number, 32), word)};
}

Value* from_words(Kernel& kernel, Scalar scalar, llvm::ArrayRef<Value*> words) {
  llvm::IRBuilder<>& b = kernel.b;
  Value* low = words.front();
  if (scalar == Scalar::kBool) return kernel.to_boolean(b.CreateIsNotNull(low));
  Value* number = low;
  if (ir::bits_of(scalar) != 32)
    number = b.CreateZExtOrTrunc(low, integers_like(low, ir::bits_of(scalar)));
  if (words.size() == 2)
    number = b.CreateOr(number, b.CreateShl(b.CreateZExt(words[1], number->getType()), 32));
  return b.CreateBitCast(number, low->getType()->getWithNewType(kernel.scalar_type(scalar)));
}

Value* LaneMemory::address(Value* word, uint32_t further) {
  llvm::IRBuilder<>& b = kernel_.b;
  const auto number = [&](uint32_t value) {
    return llvm::ConstantInt::get(word->getType(), value);
  };
  Value* index =
      b.CreateMul(further == 0 ? word : b.CreateAdd(word, number(further)), number(row_words_));
  if (varies(word)) index = b.CreateAdd(index, kernel_.ramp(1, kernel_.machine.lanes));
  return b.CreateGEP(b.getInt32Ty(), data_, index);
}

Value* LaneMemory::load_row(llvm::Type* type, Value* address) {
  if (varies(address)) return kernel_.b.CreateMaskedGather(type, address, kWordAlign);
  return kernel_.b.CreateAlignedLoad(type, address, kWordAlign);
}

Value* LaneMemory::load(Scalar scalar, Value* word) {
  llvm::Type* row =
      kernel_.stored_type(scalar == Scalar::kF32 ? scalar : Scalar::kI32, /*varies=*/true);
  Components words = {load_row(row, address(word, 0))};
  if (ir::bits_of(scalar) == 64) words.push_back(load_row(row, address(word, 1)));
  return from_words(kernel_, scalar, words);
}

// No one else uses a lane's words, so inactive lanes can write back what they hold.
void LaneMemory::store(Scalar scalar, Value* word, Value* component, Value* active) {
  llvm::IRBuilder<>& b = kernel_.b;
  for (uint32_t further = 0; Value* row : to_words(kernel_, scalar, kernel_.spread(component))) {
    Value* to = address(word, further++);
    const bool scatter_masks = varies(to) && kernel_.machine.isa == exec::CpuIsa::kX86V4;
    if (active != nullptr && !is_all_ones(active) && !scatter_masks) {
      row = b.CreateSelect(active, row, load_row(row->getType(), to));
    }
    if (varies(to)) {
      b.CreateMaskedScatter(row, to, kWordAlign, scatter_masks ? active : nullptr);
    } else {
      b.CreateAlignedStore(row, to, kWordAlign);
    }
  }
}

}  // namespace kiln::llvmpipe
