// Assigning a large array is a load and then a store. Flattened, it would take an instruction for
// each element, so such a value waits in a variable instead, and moves by loops.

#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "compiler_core/spirv/translate/frame.h"

namespace kiln::spirv::to_ir {

class BulkCopies {
 public:
  BulkCopies(Frame& frame, const Plan& plan) : frame_(frame), plan_(plan) {}

  // Translates the instruction if it is part of such a copy. `block` holds it.
  bool translate(Instruction instruction, std::span<const uint32_t> block);

 private:
  bool is_large(Id pointer) const;
  bool is_only_stored(Instruction load, std::span<const uint32_t> block) const;
  Pointer hold(const Pointer& from);
  void release(const Pointer& holder, const Pointer& to);

  Frame& frame_;
  const Plan& plan_;
  absl::flat_hash_map<Id, Pointer> held_;
  // Variables that hold nothing now, by type.
  absl::flat_hash_map<Id, std::vector<Pointer>> spare_;
};

}  // namespace kiln::spirv::to_ir
