// The lanes of an image access that use one image and sampler, with their operands by name.

#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "compiler_core/exec/image_unit.h"
#include "compiler_core/exec/lane_set.h"

namespace kiln::exec {

struct ImageLanes {
  ImageAccess access;
  LaneSet lanes;
  const Texture& texture;
  ImageOperands& operands;

  // Zero if the access lacks the source.
  uint32_t word(ImageSource source, uint32_t lane, uint32_t row = 0) const {
    return access.has(source) ? operands.rows[ImageOperands::first_row(source) + row][lane] : 0;
  }
  int32_t integer(ImageSource source, uint32_t lane, uint32_t row = 0) const {
    return static_cast<int32_t>(word(source, lane, row));
  }
  float real(ImageSource source, uint32_t lane, uint32_t row = 0) const {
    return std::bit_cast<float>(word(source, lane, row));
  }

  template <size_t kRows>
  void set_result(uint32_t lane, const std::array<uint32_t, kRows>& words) const {
    for (size_t row = 0; row < kRows; ++row) {
      operands.rows[ImageOperands::kResultRow + row][lane] = words[row];
    }
  }
};

}  // namespace kiln::exec
