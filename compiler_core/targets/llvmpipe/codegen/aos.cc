// The AoS path. Every value is one LLVM vector of four channels for each pixel, so inputs and
// outputs are used as the caller lays them out. A value's components are its first channels.

#include <cstddef>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/io_layout.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/llvmpipe/codegen/alu.h"
#include "compiler_core/targets/llvmpipe/codegen/emit.h"
#include "compiler_core/targets/llvmpipe/codegen/memory.h"

namespace kiln::llvmpipe {
namespace {

using exec::CpuContext;
using ir::Op;
using llvm::Value;

constexpr uint32_t kChannels = 4;

class AosEmitter {
 public:
  AosEmitter(llvm::Module& module, const ir::Shader& shader, const Machine& machine)
      : function_(shader.entry()),
        kernel_(module, shader, machine),
        b_(kernel_.b),
        regions_(kernel_),
        values_(function_) {}

  void run() {
    for (const ir::Value value : function_.all()) {
      if (!has(function_.op(value), ir::kStructural)) values_[value] = emit(value);
    }
    b_.CreateRetVoid();
    kernel_.finish();
  }

 private:
  Value* operand(ir::Value value, size_t position) const {
    return values_[function_.operand(value, position)];
  }
  uint32_t width() const { return kChannels * kernel_.machine.lanes; }

  // `source(channel)` picks a channel of x, or 4 more than one of y.
  Value* shuffle(Value* x, Value* y, auto&& source) {
    llvm::SmallVector<int, 16> elements;
    for (uint32_t i = 0; i < width(); ++i) {
      const uint32_t from = source(i % kChannels);
      elements.push_back(from / kChannels * width() + i / kChannels * kChannels + from % kChannels);
    }
    return b_.CreateShuffleVector(x, y, elements);
  }

  Value* for_all_pixels(const Components& scalars) {
    Value* pixel =
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(scalars[0]->getType(), kChannels));
    for (size_t i = 0; i < scalars.size(); ++i)
      pixel = b_.CreateInsertElement(pixel, scalars[i], i);
    llvm::SmallVector<int, 16> elements;
    for (uint32_t i = 0; i < width(); ++i) elements.push_back(i % kChannels);
    return b_.CreateShuffleVector(pixel, elements);
  }

  Value* emit_constants(ir::Operands constants) {
    Components scalars;
    for (const ir::Value value : constants) {
      scalars.push_back(
          kernel_.constant(function_.type(value).scalar(), *function_.constant(value)));
    }
    return for_all_pixels(scalars);
  }

  Value* emit(ir::Value value) {
    const ir::Instr& instr = function_[value];
    Components operands;
    for (const ir::Value used : function_.operands(value)) operands.push_back(values_[used]);
    if (is_alu(instr.op)) return emit_alu(kernel_, instr, operands);

    switch (instr.op) {
      case Op::kConstant: return emit_constants({value});
      case Op::kVector: return emit_constants(function_.operands(value));
      case Op::kSwizzle:
        return shuffle(operands[0], operands[0],
                       [&](uint32_t i) { return instr.as<ir::Swizzle>()[i]; });
      case Op::kWriteMask:
        return shuffle(operands[0], operands[1], [&](uint32_t i) {
          return i + kChannels * (instr.as<ir::WriteMask>().mask >> i & 1U);
        });
      case Op::kFdot: return emit_dot(value);
      case Op::kResource:
        return regions_.handle(instr.as<ir::BindingRef>().binding,
                               b_.getInt32(*function_.constant(function_.operand(value, 0))));
      case Op::kLoad:
      case Op::kLoadSlot: return emit_uniform(value);
      case Op::kLoadIo:
      case Op::kStoreIo: return emit_io(value);
      default: internal_error(std::string(name_of(instr.op)) + " does not suit the AoS path");
    }
  }

  Value* emit_dot(ir::Value dot) {
    Value* products = b_.CreateFMul(operand(dot, 0), operand(dot, 1));
    Value* sum = products;
    for (uint32_t i = 1; i < function_.type(function_.operand(dot, 0)).components(); ++i) {
      sum = b_.CreateFAdd(sum, shuffle(products, products, [&](uint32_t) { return i; }));
    }
    return sum;
  }

  Value* emit_uniform(ir::Value load) {
    const ir::Instr& instr = function_[load];
    const uint32_t offset =
        *function_.constant(function_.operand(load, 1)) * (instr.op == Op::kLoadSlot ? 16 : 1);
    const Access access{.region = regions_.of(instr.as<ir::MemoryAccess>().space,
                                              function_.operand(load, 0), operand(load, 0)),
                        .offset = b_.getInt32(offset),
                        .facts = {.max = offset},
                        .type = instr.type};
    return for_all_pixels(emit_load(kernel_, access, UINT32_MAX));
  }

  Value* emit_io(ir::Value value) {
    const auto access = function_[value].as<ir::IoAccess>();
    const bool loads = function_.op(value) == Op::kLoadIo;
    Value* data =
        kernel_.pointer_field(loads ? offsetof(CpuContext, inputs) : offsetof(CpuContext, outputs));
    Value* address = kernel_.at(data, uint64_t{4} * access.base * width());
    Value* slot = b_.CreateLoad(llvm::FixedVectorType::get(b_.getFloatTy(), width()), address);
    if (loads)
      return shuffle(slot, slot, [&](uint32_t i) { return (i + access.word) % kChannels; });

    const uint32_t count = function_.type(function_.operand(value, 2)).components();
    const auto merge = [&](uint32_t i) {
      return i - access.word < count ? kChannels + i - access.word : i;
    };
    return b_.CreateStore(shuffle(slot, operand(value, 2), merge), address);
  }

  const ir::Function& function_;
  Kernel kernel_;
  llvm::IRBuilder<>& b_;
  Regions regions_;
  ir::ValueMap<Value*> values_;
};

}  // namespace

void emit_aos(llvm::Module& module, const ir::Shader& shader, const Machine& machine) {
  AosEmitter(module, shader, machine).run();
}

}  // namespace kiln::llvmpipe
