// Executes image instructions for a subgroup, for the interpreter and for CPU code alike.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/exec/descriptors.h"
#include "compiler_core/exec/image_access.h"

namespace kiln::exec {

inline constexpr uint32_t kMaxLanes = 32;

// One 32-bit word for each lane. A 64-bit component takes two rows, the low half first.
using Row = std::array<uint32_t, kMaxLanes>;

// The operands of one access. CPU code fills it in, so the layout is part of its ABI.
struct alignas(64) ImageOperands {
  static constexpr uint32_t kRowsPerSource = 8;
  static constexpr uint32_t kResultRow = kRowsPerSource * (index_of(ImageSource::kComparator) + 1);
  static constexpr uint32_t kResultRows = 10;

  static constexpr uint32_t first_row(ImageSource source) {
    return kRowsPerSource * static_cast<uint32_t>(source);
  }

  std::array<Row, kResultRow + kResultRows> rows;
};

// Reads only the rows of the access's sources, and writes the result rows of the lanes whose bits
// are set in `active`. Derivatives use all four lanes of a quad, active or not. No operand, and no
// mismatch between access and image, takes it outside the image's data. Thread-safe.
void run_image_access(ImageAccess access, const DescriptorTable& descriptors, uint32_t active,
                      ImageOperands& operands);

}  // namespace kiln::exec
