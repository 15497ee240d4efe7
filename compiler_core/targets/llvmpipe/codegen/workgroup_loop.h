// Runs a workgroup's subgroups one after another, in a loop around the shader.
//
// A barrier ends a subgroup's turn: it notes where it stopped, and its next turn jumps back there.
// So barriers may stand in any control flow. Values that live across one are kept in the
// subgroup's frame.

#pragma once

#include <vector>

#include "compiler_core/ir/scope_tree.h"
#include "compiler_core/targets/llvmpipe/codegen/kernel.h"

namespace kiln::llvmpipe {

class WorkgroupLoop {
 public:
  // Opens the loop. The shader's code follows.
  WorkgroupLoop(Kernel& kernel, const ir::ScopeTree& tree);
  void emit_barrier(ir::Value barrier);
  // Closes the loop, and returns the bytes of workspace that it needs.
  uint32_t finish();

  llvm::Value* subgroup_id() const { return subgroup_; }
  llvm::Value* scratch() const { return scratch_; }

  // Whether a turn may end between a value's definition and some use, or a given use.
  bool is_kept(ir::Value value) const { return is_kept_[value]; }
  bool is_parted(ir::Value value, ir::Value use) const;

  struct Kept {
    llvm::Type* type = nullptr;
    uint32_t offset = 0;
  };
  Kept keep(llvm::Value* value);
  llvm::Value* recall(Kept kept);

 private:
  void begin_turn();
  void clear_scratch();
  void end_turn(uint32_t resume_at, llvm::Value* unfinished);

  Kernel& kernel_;
  const ir::ScopeTree& tree_;
  const uint32_t subgroups_;
  std::vector<ir::Value> barriers_;
  ir::ValueMap<bool> is_kept_;

  llvm::Value* subgroup_ = nullptr;
  llvm::Value* frame_ = nullptr;
  llvm::Value* scratch_ = nullptr;
  uint32_t frame_bytes_ = 0;
  // The frame's size is known only at the end.
  llvm::Instruction* frame_offset_ = nullptr;

  llvm::BasicBlock* head_ = nullptr;
  llvm::BasicBlock* next_turn_ = nullptr;
  llvm::SwitchInst* resume_ = nullptr;
  // Subgroups that have not reached the shader's end, before and after a turn.
  llvm::PHINode* unfinished_ = nullptr;
  llvm::PHINode* still_unfinished_ = nullptr;
  // For each subgroup, where its next turn begins.
  llvm::Value* resume_points_ = nullptr;
};

}  // namespace kiln::llvmpipe
