// N lanes of an image access, with their operands by name. The active ones use one image and one
// sampler. The others' operands may hold anything.

#pragma once

#include <cstring>

#include "compiler_core/exec/image_unit.h"
#include "compiler_core/exec/lane_vectors.h"

namespace kiln::exec {

KILN_BEGIN_INLINED

template <size_t N>
class OperandLanes {
 public:
  OperandLanes(ImageAccess access, ImageOperands& operands, uint32_t first_lane)
      : access_(access), operands_(operands), first_lane_(first_lane) {}

  const ImageAccess& access() const { return access_; }

  // Zero if the access lacks the source.
  Words<N> words(ImageSource source, uint32_t row = 0) const {
    return access_.has(source) ? load(ImageOperands::first_row(source) + row) : Words<N>(0);
  }
  Ints<N> integers(ImageSource source, uint32_t row = 0) const {
    return same_bits<int32_t>(words(source, row));
  }
  Floats<N> reals(ImageSource source, uint32_t row = 0) const {
    return same_bits<float>(words(source, row));
  }

  void set_result(uint32_t row, Words<N> words, Mask<N> lanes) const {
    row += ImageOperands::kResultRow;
    const Words<N> merged = lanes ? words : load(row);
    std::memcpy(&operands_.rows[row][first_lane_], &merged, sizeof(merged));
  }

 private:
  Words<N> load(uint32_t row) const {
    Words<N> words;
    std::memcpy(&words, &operands_.rows[row][first_lane_], sizeof(words));
    return words;
  }

  ImageAccess access_;
  ImageOperands& operands_;
  uint32_t first_lane_;
};

template <size_t N>
struct ImageLanes : OperandLanes<N> {
  Mask<N> active;
  const Texture& texture;
  const Sampler& sampler;

  bool is_cube() const { return this->access().dim == ImageDim::kCube; }
  // Those of one face, for a cube.
  uint32_t axes() const { return is_cube() ? 2 : dimension_count(this->access().dim); }
  bool is_normalised() const {
    return is_cube() || (!sampler.unnormalised && this->access().dim != ImageDim::kRect);
  }

  template <size_t kRows>
  void set_results(const std::array<Words<N>, kRows>& rows) const {
    for (uint32_t row = 0; row < kRows; ++row) this->set_result(row, rows[row], active);
  }
};

KILN_END_INLINED

}  // namespace kiln::exec
