// The few of LLVM's passes that run. They leave the back end fewer pointers whose types it must
// guess, and they never copy or reshape control flow, as Kiln runs work-items side by side.

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/Transforms/IPO.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>

#include "compiler_core/ir/shader.h"
#include "compiler_core/opencl_c/compile.h"
#include "compiler_core/spirv/limits.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl_c {
namespace {

constexpr unsigned kGenericAddressSpace = 4;
// Inlining can grow a function exponentially. Calls of one that has this size stay calls.
constexpr uint64_t kMaxInlinedInstructions = 20'000;

void run(llvm::Module& module, std::initializer_list<llvm::Pass*> passes) {
  llvm::legacy::PassManager manager;
  for (llvm::Pass* pass : passes) manager.add(pass);
  manager.run(module);
}

// What a function would be with all its calls inlined.
struct Inlined {
  // Saturates just past the limit.
  uint64_t size = 0;
  uint32_t depth = 0;
};

class InlinedSizes {
 public:
  // Refuses recursion, which OpenCL C forbids.
  Inlined of(const llvm::Function& function) {
    const auto [known, is_new] = sizes_.try_emplace(&function);
    if (!is_new && !known->second)
      refuse_invalid("the function '" + function.getName().str() + "' is recursive");
    if (known->second) return *known->second;
    Inlined whole{.size = function.getInstructionCount()};
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (!call || !call->getCalledFunction()) continue;
      const Inlined callee = of(*call->getCalledFunction());
      whole.size = std::min(whole.size + callee.size, ir::kMaxInstructions + 1);
      whole.depth = std::max(whole.depth, callee.depth + 1);
    }
    if (whole.depth > spirv::kMaxCallDepth)
      refuse_over_limit("calls nest more than " + std::to_string(spirv::kMaxCallDepth) + " deep");
    return sizes_[&function].emplace(whole);
  }

 private:
  // Unset while it is being measured.
  llvm::DenseMap<const llvm::Function*, std::optional<Inlined>> sizes_;
};

void inline_calls(llvm::Module& module, Exports exports) {
  InlinedSizes sizes;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const uint64_t size = sizes.of(function).size;
    if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL) {
      if (size <= ir::kMaxInstructions) continue;
      refuse_over_limit("inlining gives over " + std::to_string(ir::kMaxInstructions) +
                        " instructions");
    }
    // By C's rules an inline function has its real definition elsewhere, but programs have none.
    if (exports == Exports::kKernels || function.hasAvailableExternallyLinkage()) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    function.removeFnAttr(llvm::Attribute::OptimizeNone);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    if (size <= kMaxInlinedInstructions || function.hasOneUse()) {
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
  run(module,
      {llvm::createAlwaysInlinerLegacyPass(/*InsertLifetime=*/false), llvm::createGlobalDCEPass()});
}

bool is_in_spirv(const llvm::Type* type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    return llvm::is_contained({2U, 3U, 4U, 8U, 16U}, vector->getNumElements()) &&
           !vector->getElementType()->isPointerTy() && is_in_spirv(vector->getElementType());
  }
  return !type->isIntegerTy() ||
         llvm::is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
}

bool has_only_spirv_types(const llvm::Module& module) {
  const auto is_sound = [](const llvm::Value* value) { return is_in_spirv(value->getType()); };
  return llvm::all_of(module, [&](const llvm::Function& function) {
    return llvm::all_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
      return is_sound(&instruction) && llvm::all_of(instruction.operand_values(), is_sound);
    });
  });
}

}  // namespace

void simplify(std::unique_ptr<llvm::Module>& module, Exports exports) {
  run(*module, {llvm::createPromoteMemoryToRegisterPass()});
  inline_calls(*module, exports);
  run(*module, {llvm::createInferAddressSpacesPass(kGenericAddressSpace),
                llvm::createPromoteMemoryToRegisterPass()});

  // Where a variable is reached in ways that overlap, SROA makes up types of any width.
  std::unique_ptr<llvm::Module> split = llvm::CloneModule(*module);
  run(*split, {llvm::createSROAPass(), llvm::createInferAddressSpacesPass(kGenericAddressSpace),
               llvm::createSROAPass()});
  if (has_only_spirv_types(*split)) module = std::move(split);
  run(*module, {llvm::createEarlyCSEPass(), llvm::createDeadCodeEliminationPass(),
                llvm::createGlobalDCEPass()});
}

}  // namespace kiln::opencl_c
