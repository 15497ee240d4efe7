// LLVM's code generator for one instruction set, set up once and used for many shaders.

#pragma once

#include <kiln/v1/compile.pb.h>

#include <memory>
#include <string>
#include <string_view>

#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/llvmpipe/machine.h"

namespace kiln::llvmpipe {

class LlvmPipeline;

class ObjectWriter {
 public:
  explicit ObjectWriter(exec::CpuIsa isa);
  ~ObjectWriter();

  // An ELF object for a lowered shader.
  std::string write(const ir::Shader& shader, const Machine& machine, exec::CpuLayout layout,
                    v1::ShaderStats& stats);
  std::string disassemble(std::string_view object) const;

 private:
  std::unique_ptr<LlvmPipeline> pipeline_;
};

}  // namespace kiln::llvmpipe
