// Moves items between a job's attributes and the layout that the code uses.

#pragma once

#include <span>
#include <vector>

#include "compiler_core/exec/cpu_abi.h"

namespace kiln::runtime {

class StageIo {
 public:
  // Makes room in `outputs`. Throws a Refusal if an input does not have the job's number of items.
  StageIo(const exec::CpuProgramInfo& info, const exec::Job& job, exec::Attributes& outputs);

  // The items of one call, and the words of its inputs and outputs.
  uint32_t batch_size() const { return batch_size_; }
  size_t input_words() const { return input_words_; }
  size_t output_words() const { return output_words_; }

  void read_items(size_t first, uint32_t count, uint32_t* inputs) const;
  void write_items(size_t first, uint32_t count, const uint32_t* outputs) const;

 private:
  // One word of an attribute, for one vertex.
  template <typename Word>
  struct Strand {
    // The first item's, and how far on the next is.
    Word* attribute;
    size_t attribute_step;
    // The first lane's place in the code's layout.
    size_t place;
  };

  template <typename Word>
  void add_strands(const exec::IoRow& row, const exec::IoWords& words, Word* attribute,
                   uint32_t vertices, uint32_t vertices_used,
                   std::vector<Strand<Word>>& strands) const;

  const uint32_t batch_size_;
  // From one lane's word to the next lane's.
  const uint32_t lane_step_;
  size_t input_words_ = 0;
  size_t output_words_ = 0;
  std::vector<Strand<const uint32_t>> inputs_;
  std::vector<Strand<uint32_t>> outputs_;
};

}  // namespace kiln::runtime
