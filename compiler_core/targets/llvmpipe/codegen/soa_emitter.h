// The SoA path. soa_control.cc has its values and control flow, soa_operations.cc all else.

#pragma once

#include <vector>

#include "compiler_core/ir/divergence.h"
#include "compiler_core/targets/llvmpipe/codegen/lane_memory.h"
#include "compiler_core/targets/llvmpipe/codegen/memory.h"
#include "compiler_core/targets/llvmpipe/codegen/workgroup_loop.h"

namespace kiln::llvmpipe {

class SoaEmitter {
 public:
  SoaEmitter(llvm::Module& module, const ir::Shader& shader, const exec::Interface& interface,
             const Machine& machine);
  exec::CpuWorkspace run();

 private:
  // One component of an IR value.
  struct Slot {
    llvm::Value* value = nullptr;
    // Set if it lives across a pause. With no `value`, it lives only there.
    WorkgroupLoop::Kept kept;
    // The last time that it was read back from the frame.
    llvm::Instruction* recalled = nullptr;
  };
  // What a branch leads to: a scope's end, a loop's head or an if's else.
  struct Label {
    llvm::BasicBlock* block = nullptr;
    Part part{};
    // For a scope that is cut. Its receivers then live in the frame, and otherwise in phis.
    std::optional<WorkgroupLoop::Point> point;
  };
  struct Labels {
    Label head;
    Label end;
  };

  void number_slots();
  Slot& slot(ir::Value value, uint32_t component) {
    return slots_[first_slots_[value] + component];
  }
  // A varying integer that certainly counts up through the lanes is held as its first lane alone.
  // Most are addresses, so most need never be vectors.
  bool is_linear(ir::Value value) const;
  bool is_held_as_vector(ir::Value value) const {
    return divergence_.is_divergent(value) && !is_linear(value);
  }
  // As the instruction in hand sees it.
  llvm::Value* get(ir::Value value, uint32_t component = 0);
  llvm::Value* get_held(ir::Value value, uint32_t component);
  llvm::Value* get_first_lane(ir::Value value);
  Components get_all(ir::Value value);
  llvm::Value* operand(size_t position) { return get(function_.operand(at_, position)); }
  llvm::Value* operand_up_to(size_t position, uint32_t limit);
  llvm::Value* active_lanes();
  void define(ir::Value value, const Components& components);

  void emit_arm(ir::ValueRange arm);
  void emit_scope(ir::Value scope);
  void emit_if(ir::Value scope);
  Label new_label(ir::Value scope, ir::Value place, ir::ValueRange receivers);
  void enter(const Label& label, ir::ValueRange receivers);
  void pass_values(ir::Value branch, const Label& to);
  void jump(const Label& to);

  Components emit_operation(const ir::Instr& instr);
  llvm::Value* emit_arithmetic(const ir::Instr& instr);
  bool is_made_at_each_use(ir::Value value) const;
  llvm::Value* make_at_use(ir::Value value, uint32_t component);
  llvm::Value* emit_shuffle();
  Components emit_memory(const ir::Instr& instr);
  Components emit_io(const ir::Instr& instr);
  Components emit_patch_io(const ir::Instr& instr, Region region, llvm::Value* word);
  Components emit_lane_access(LaneMemory memory, llvm::Value* word);
  Components emit_image(const ir::Instr& instr);
  // What the load or store in hand moves.
  ir::Type moved_type() const;

  const ir::Function& function_;
  Kernel kernel_;
  llvm::IRBuilder<>& b_;
  const ir::ScopeTree tree_;
  const ir::Divergence divergence_;
  const ir::ValueMap<LaneFacts> facts_;
  const exec::Interface& interface_;
  const Pauses pauses_;
  Regions regions_;
  WorkgroupLoop workgroup_;

  ir::ValueMap<uint32_t> first_slots_;
  std::vector<Slot> slots_;
  // A bit for each component that something uses.
  ir::ValueMap<uint16_t> wanted_;
  llvm::DenseMap<size_t, Labels> labels_;
  ir::Value at_ = ir::kFunctionScope;
};

}  // namespace kiln::llvmpipe
