#include "compiler_core/targets/llvmpipe/codegen/llvm_pipeline.h"

#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>

#include "compiler_core/support/refusal.h"

namespace kiln::llvmpipe {
namespace {

using exec::CpuIsa;

// Each is only an optimisation, and costs more time than it gains on code that Kiln has optimised.
// clang-format off
constexpr auto kSkippedPasses = std::to_array<std::string_view>({
    // On LLVM IR.
    "basic-aa", "canon-freeze", "consthoist", "expand-memcmp", "interleaved-access", "loop-reduce",
    "mergeicmps", "partially-inline-libcalls", "replace-with-veclib", "scoped-noalias-aa", "tbaa",
    "x86-partial-reduction",
    // On machine code.
    "early-ifcvt", "early-tailduplication", "lrshrink", "machine-combiner", "machine-latecleanup",
    "machinelicm", "postra-machine-sink", "shrink-wrap", "stack-coloring", "tailduplication",
    "x86-avoid-sfb", "x86-cf-opt", "x86-cmov-conversion", "x86-domain-reassignment",
    "x86-execution-domain-fix", "x86-fixup-bw-insts", "x86-fixup-leas", "x86-optimize-leas",
});
// clang-format on

class SelectivePassManager : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    const std::string_view name = info != nullptr ? info->getPassArgument() : pass->getPassName();
    if (std::ranges::count(kSkippedPasses, name) != 0) {
      delete pass;
    } else {
      PassManager::add(pass);
    }
  }
};

// In a long shader the scheduler lengthens live ranges, so that allocating registers takes half as
// long again and spills more. An x86 core reorders for itself.
constexpr uint32_t kMostScheduledOnX86 = 1000;

class NoScheduling : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*function*/) const override {
    return pass != "machine-scheduler";
  }
};

class FigureCounter : public llvm::MachineFunctionPass {
 public:
  FigureCounter(CpuIsa isa, v1::ShaderStats& stats)
      : MachineFunctionPass(id_),
        vector_class_(isa == CpuIsa::kAarch64 ? "FPR128" : "VR128X"),
        stats_(stats) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    const llvm::TargetInstrInfo* instructions = function.getSubtarget().getInstrInfo();
    for (const llvm::MachineBasicBlock& block : function) {
      for (const llvm::MachineInstr& instruction : block) {
        if (instruction.isMetaInstruction()) continue;
        stats_.set_instructions(stats_.instructions() + 1);
        if (instruction.mayStore() && !instruction.getFlag(llvm::MachineInstr::FrameSetup) &&
            instruction.getSpillSize(instructions)) {
          stats_.set_spills(stats_.spills() + 1);
        }
      }
    }
    const llvm::TargetRegisterInfo* registers = function.getSubtarget().getRegisterInfo();
    for (const llvm::TargetRegisterClass* kind : registers->regclasses()) {
      if (registers->getRegClassName(kind) != vector_class_) continue;
      const uint32_t used = std::ranges::count_if(*kind, [&](llvm::MCPhysReg reg) {
        return function.getRegInfo().isPhysRegUsed(reg, /*SkipRegMaskTest=*/true);
      });
      stats_.set_registers(std::max(stats_.registers(), used));
    }
    return false;
  }

 private:
  static inline char id_ = 0;
  const std::string_view vector_class_;
  v1::ShaderStats& stats_;
};

std::unique_ptr<llvm::TargetMachine> make_target(CpuIsa isa) {
  [[maybe_unused]] static const bool registered = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86Disassembler();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64Disassembler();
    return true;
  }();

  const bool is_arm = isa == CpuIsa::kAarch64;
  const llvm::Triple triple(is_arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu");
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) internal_error(error);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, is_arm ? "generic" : name_of(isa), is_arm ? "+neon" : "+fast-gather", {},
      llvm::Reloc::PIC_, llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

}  // namespace

LlvmPipeline::LlvmPipeline(CpuIsa isa)
    : target_(make_target(isa)), passes_(std::make_unique<SelectivePassManager>()) {
  auto* module_info = new llvm::MachineModuleInfoWrapperPass(target_.get());
  llvm::TargetPassConfig* config = target_->createPassConfig(*passes_);
  config->setDisableVerify(true);
  passes_->add(config);
  passes_->add(module_info);
  passes_->add(new llvm::TargetLibraryInfoWrapperPass(target_->getTargetTriple()));
  passes_->add(new llvm::RuntimeLibraryInfoWrapper(target_->getTargetTriple()));
  if (config->addISelPasses()) internal_error("LLVM cannot select instructions");
  config->addMachinePasses();
  config->setInitialized();
  passes_->add(new FigureCounter(isa, stats_));
  if (target_->addAsmPrinter(*passes_, stream_, nullptr, llvm::CodeGenFileType::ObjectFile,
                             module_info->getMMI().getContext())) {
    internal_error("LLVM cannot write objects");
  }
  passes_->add(llvm::createFreeMachineFunctionPass());
}

std::string LlvmPipeline::run(llvm::Module& module, v1::ShaderStats& stats) {
  object_.clear();
  stats_.Clear();
  static NoScheduling no_scheduling;
  if (target_->getTargetTriple().isX86() && module.getInstructionCount() > kMostScheduledOnX86)
    module.getContext().setOptPassGate(no_scheduling);
  passes_->run(module);
  stats.MergeFrom(stats_);
  return {object_.begin(), object_.end()};
}

}  // namespace kiln::llvmpipe
