// Memory that kernels may use.

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "cache/owned.h"
#include "compiler_core/exec/job.h"

namespace kiln::opencl {

// Zeroed, and aligned for any type. Pages of a large one cost nothing until they are touched.
class Allocation {
 public:
  Allocation() = default;
  explicit Allocation(size_t size);

  std::span<std::byte> bytes() const { return bytes_; }
  exec::Heap heap() const { return {reinterpret_cast<uintptr_t>(bytes_.data()), bytes_}; }

 private:
  cache::Owned<void, std::free> block_;
  std::span<std::byte> bytes_;
};

}  // namespace kiln::opencl
