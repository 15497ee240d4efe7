// A program as a row of stretches of code, with as few jumps between them as predicates allow.

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler_core/targets/intel/codegen/expansion.h"

namespace kiln::intel::codegen {

struct Stretch {
  // Expanded instructions, and a predicate to give those that are masked.
  struct Code {
    uint32_t begin = 0;
    uint32_t end = 0;
    Predication when;
  };

  absl::InlinedVector<Code, 2> code;
  // After the code, the lanes that pass go to that stretch, and the rest to the next.
  std::optional<uint32_t> target;
  Predication when;
  // A loop ends in its latch, which has no code. Only a latch jumps backward, to the header.
  bool is_latch = false;
  std::optional<uint32_t> latch;  // Of a header.

  bool always_jumps() const { return target && when.how == Predicate::kNone; }
};

std::vector<Stretch> find_stretches(const backend::Program& allocated, const Expanded& expanded,
                                    Generation generation);

}  // namespace kiln::intel::codegen
