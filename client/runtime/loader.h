// Maps one of Kiln's ELF objects into memory, ready to run.

#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "compiler_core/exec/cpu_abi.h"

namespace kiln::runtime {

class LoadedObject {
 public:
  // Throws a Refusal for a damaged object, or one that this CPU cannot run. The code itself is
  // trusted: checking its digest is the caller's part.
  explicit LoadedObject(std::string_view binary);

  const exec::CpuProgramInfo& info() const { return info_; }
  exec::CpuEntry entry() const { return entry_; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* image) const;
  };

  exec::CpuProgramInfo info_;
  std::unique_ptr<std::byte, Unmap> image_;
  exec::CpuEntry entry_ = nullptr;
};

}  // namespace kiln::runtime
