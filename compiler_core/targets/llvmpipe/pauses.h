// The places where a subgroup's code stops, and later resumes with nothing in its registers.
//
// A barrier is one, since the other subgroups must run. The others are cuts: LLVM's time grows with
// the square of a function's size, so a large shader is made as several functions, called parts.

#pragma once

#include <vector>

#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/llvmpipe/machine.h"

namespace kiln::llvmpipe {

enum class Part : uint32_t {};

class Pauses {
 public:
  Pauses(const ir::Shader& shader, const ir::ScopeTree& tree, const Machine& machine);

  bool has_barriers() const { return !barriers_.empty(); }
  bool is_barrier(ir::Value value) const { return std::ranges::binary_search(barriers_, value); }

  uint32_t part_count() const { return cuts_.size() + 1; }
  Part part_of(ir::Value value) const;
  // Whether a scope begins and ends in different parts.
  bool is_cut(ir::Value scope) const { return part_of(scope) != part_of(function_.end_of(scope)); }

  // Whether a pause may come between a value's definition and a given use, or any use.
  bool separates(ir::Value value, ir::Value use) const;
  bool outlives_pause(ir::Value value) const { return outlives_pause_[value]; }

 private:
  void place_cuts();

  const ir::Function& function_;
  const ir::ScopeTree& tree_;
  // In order. A cut comes just before the statement that stands for it.
  std::vector<ir::Value> barriers_;
  std::vector<ir::Value> cuts_;
  std::vector<ir::Value> all_;
  ir::ValueMap<bool> outlives_pause_;
};

}  // namespace kiln::llvmpipe
