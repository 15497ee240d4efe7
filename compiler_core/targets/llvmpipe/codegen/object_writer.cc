#include "compiler_core/targets/llvmpipe/codegen/object_writer.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Object/ObjectFile.h>

#include <cassert>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/support/archive.h"
#include "compiler_core/targets/llvmpipe/codegen/disassemble.h"
#include "compiler_core/targets/llvmpipe/codegen/emit.h"
#include "compiler_core/targets/llvmpipe/codegen/llvm_pipeline.h"

namespace kiln::llvmpipe {
namespace {

void attach_info(llvm::Module& module, const exec::CpuProgramInfo& info) {
  ArchiveWriter archive;
  archive.write(info);
  auto* bytes =
      llvm::ConstantDataArray::getString(module.getContext(), archive.take(), /*AddNull=*/false);
  auto* global = new llvm::GlobalVariable(module, bytes->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::ExternalLinkage, bytes, "kiln_info");
  global->setSection(exec::kCpuInfoSection);
}

// Also checks that LLVM called no library, since the runtime has none to offer.
llvm::StringRef code_of(std::string_view object) {
  const auto file = llvm::cantFail(
      llvm::object::ObjectFile::createELFObjectFile(llvm::MemoryBufferRef(object, "")));
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    if ((llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) != 0) {
      internal_error("the code would call " + llvm::cantFail(symbol.getName()).str());
    }
  }
  for (const llvm::object::SectionRef& section : file->sections()) {
    if (section.isText()) return llvm::cantFail(section.getContents());
  }
  internal_error("the object has no code");
}

}  // namespace

ObjectWriter::ObjectWriter(exec::CpuIsa isa) : pipeline_(std::make_unique<LlvmPipeline>(isa)) {}
ObjectWriter::~ObjectWriter() = default;

std::string ObjectWriter::write(const ir::Shader& shader, const Machine& machine,
                                exec::CpuLayout layout, v1::ShaderStats& stats) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("", context);
  module.setTargetTriple(pipeline_->target().getTargetTriple());
  module.setDataLayout(pipeline_->target().createDataLayout());

  exec::CpuProgramInfo info{.isa = machine.isa,
                            .lanes = machine.lanes,
                            .layout = layout,
                            .interface = describe_interface(shader)};
  if (layout == exec::CpuLayout::kAos) {
    emit_aos(module, shader, machine);
  } else {
    info.workspace = emit_soa(module, shader, info.interface, machine);
  }
  attach_info(module, info);
  assert(!llvm::verifyModule(module, &llvm::errs()));

  std::string object = pipeline_->run(module, stats);
  stats.set_code_bytes(code_of(object).size());
  stats.set_simd_width(machine.lanes);
  return object;
}

std::string ObjectWriter::disassemble(std::string_view object) const {
  return disassemble_code(pipeline_->target(), code_of(object));
}

}  // namespace kiln::llvmpipe
