#include "compiler_core/targets/llvmpipe/codegen/disassemble.h"

#include <llvm-c/Disassembler.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <array>
#include <memory>
#include <vector>

#include "compiler_core/support/refusal.h"

namespace kiln::llvmpipe {

std::string disassemble_code(const llvm::TargetMachine& target, llvm::StringRef code) {
  const std::unique_ptr<void, decltype(&LLVMDisasmDispose)> decoder(
      LLVMCreateDisasmCPU(target.getTargetTriple().str().c_str(),
                          target.getTargetCPU().str().c_str(), nullptr, 0, nullptr, nullptr),
      LLVMDisasmDispose);
  std::vector<uint8_t> bytes(code.begin(), code.end());
  std::string text;
  llvm::raw_string_ostream out(text);
  for (size_t offset = 0; offset < bytes.size();) {
    std::array<char, 256> line{};
    const size_t size = LLVMDisasmInstruction(decoder.get(), &bytes[offset], bytes.size() - offset,
                                              offset, line.data(), line.size());
    if (size == 0) internal_error("the code does not decode");
    out << llvm::format_hex_no_prefix(offset, 6) << ':' << line.data() << '\n';
    offset += size;
  }
  return text;
}

}  // namespace kiln::llvmpipe
