#include "compiler_core/targets/llvmpipe/codegen/workgroup_loop.h"

#include <algorithm>
#include <cstddef>

#include "compiler_core/support/refusal.h"

namespace kiln::llvmpipe {
namespace {

using llvm::Value;

constexpr uint64_t kMaxWorkspaceBytes = uint64_t{1} << 28;
constexpr uint32_t kFrameAlign = 64;

// Resume points. Barriers take the numbers that follow.
constexpr uint32_t kStart = 0;
constexpr uint32_t kFinished = 1;

}  // namespace

WorkgroupLoop::WorkgroupLoop(Kernel& kernel, const ir::ScopeTree& tree)
    : kernel_(kernel),
      tree_(tree),
      subgroups_(kernel.machine.subgroups(kernel.shader.launch)),
      is_kept_(kernel.shader.entry()),
      subgroup_(kernel.b.getInt32(0)) {
  const ir::Function& function = kernel.shader.entry();
  for (const ir::Value value : function.all()) {
    if (subgroups_ > 1 && function.op(value) == ir::Op::kBarrier &&
        function[value].as<ir::Barrier>().execution >= ir::Reach::kWorkgroup) {
      barriers_.push_back(value);
    }
  }
  for (const ir::Value use : function.all()) {
    for (const ir::Value value : function.operands(use)) is_kept_[value] = is_kept_[value] || is_parted(value, use);
  }

  frame_bytes_ = llvm::alignTo(kernel.shader.launch.scratch_bytes * kernel.machine.lanes, kFrameAlign);
  if (frame_bytes_ != 0 || !barriers_.empty()) frame_ = kernel.pointer_field(offsetof(exec::CpuContext, workspace));
  if (subgroups_ > 1) begin_turn();
  scratch_ = frame_;
  clear_scratch();
}

bool WorkgroupLoop::is_parted(ir::Value value, ir::Value use) const {
  const auto barrier = std::ranges::upper_bound(barriers_, value);
  if (barrier == barriers_.end()) return false;
  const ir::Value loop = tree_.outermost_loop(use, value);
  return *barrier < (loop == ir::kNoValue ? use : kernel_.shader.entry().end_of(loop));
}

void WorkgroupLoop::begin_turn() {
  llvm::IRBuilder<>& b = kernel_.b;
  llvm::Type* word = b.getInt32Ty();
  if (!barriers_.empty()) {
    resume_points_ = kernel_.stack_slot(llvm::ArrayType::get(word, subgroups_));
    kernel_.repeat(subgroups_, [&](Value* i) { b.CreateStore(b.getInt32(kStart), b.CreateGEP(word, resume_points_, i)); });
  }
  llvm::BasicBlock* before = b.GetInsertBlock();
  head_ = kernel_.new_block();
  b.CreateBr(head_);
  kernel_.enter(head_);
  llvm::PHINode* subgroup = b.CreatePHI(word, 2);
  subgroup->addIncoming(b.getInt32(0), before);
  subgroup_ = subgroup;
  // With no barriers, subgroups can share one frame.
  if (barriers_.empty()) return;

  unfinished_ = b.CreatePHI(word, 2);
  unfinished_->addIncoming(b.getInt32(subgroups_), before);
  next_turn_ = kernel_.new_block();
  still_unfinished_ = llvm::PHINode::Create(word, barriers_.size() + 2, "", next_turn_);
  still_unfinished_->addIncoming(unfinished_, head_);

  Value* index = b.CreateZExt(subgroup_, b.getInt64Ty());
  frame_offset_ = b.Insert(llvm::BinaryOperator::CreateMul(index, index));
  frame_ = b.CreatePtrAdd(frame_, frame_offset_);
  resume_points_ = b.CreateGEP(word, resume_points_, index);
  llvm::BasicBlock* start = kernel_.new_block();
  resume_ = b.CreateSwitch(b.CreateLoad(word, resume_points_), next_turn_);
  resume_->addCase(b.getInt32(kStart), start);
  kernel_.enter(start);
}

void WorkgroupLoop::clear_scratch() {
  const uint32_t words = kernel_.shader.launch.scratch_bytes / 4;
  if (words == 0) return;
  llvm::IRBuilder<>& b = kernel_.b;
  llvm::Type* row = kernel_.lanes_of(b.getInt32Ty());
  kernel_.repeat(words, [&](Value* word) {
    b.CreateStore(llvm::Constant::getNullValue(row), b.CreateGEP(row, scratch_, word));
  });
}

void WorkgroupLoop::end_turn(uint32_t resume_at, Value* unfinished) {
  kernel_.b.CreateStore(kernel_.b.getInt32(resume_at), resume_points_);
  still_unfinished_->addIncoming(unfinished, kernel_.b.GetInsertBlock());
  kernel_.b.CreateBr(next_turn_);
}

void WorkgroupLoop::emit_barrier(ir::Value barrier) {
  if (!std::ranges::binary_search(barriers_, barrier)) return;
  const uint32_t point = kFinished + resume_->getNumCases();
  end_turn(point, unfinished_);
  llvm::BasicBlock* resumed = kernel_.new_block();
  resume_->addCase(kernel_.b.getInt32(point), resumed);
  kernel_.enter(resumed);
}

WorkgroupLoop::Kept WorkgroupLoop::keep(Value* value) {
  const llvm::DataLayout& layout = kernel_.b.GetInsertBlock()->getDataLayout();
  const uint64_t bytes = layout.getTypeAllocSize(value->getType());
  const Kept kept{value->getType(), static_cast<uint32_t>(llvm::alignTo(frame_bytes_, std::min<uint64_t>(bytes, kFrameAlign)))};
  frame_bytes_ = kept.offset + bytes;
  kernel_.b.CreateAlignedStore(value, kernel_.at(frame_, kept.offset), llvm::Align(1));
  return kept;
}

Value* WorkgroupLoop::recall(Kept kept) {
  return kernel_.b.CreateAlignedLoad(kept.type, kernel_.at(frame_, kept.offset), llvm::Align(1));
}

uint32_t WorkgroupLoop::finish() {
  if (subgroups_ == 1) return frame_bytes_;
  llvm::IRBuilder<>& b = kernel_.b;
  if (!barriers_.empty()) {
    end_turn(kFinished, b.CreateSub(unfinished_, b.getInt32(1)));
    kernel_.enter(next_turn_);
  }
  Value* next = b.CreateAdd(subgroup_, b.getInt32(1));
  Value* goes_on = b.CreateICmpNE(next, b.getInt32(subgroups_));
  uint64_t bytes = llvm::alignTo(frame_bytes_, kFrameAlign);
  if (!barriers_.empty()) {
    next = b.CreateSelect(goes_on, next, b.getInt32(0));
    goes_on = b.CreateIsNotNull(still_unfinished_);
    unfinished_->addIncoming(still_unfinished_, next_turn_);
    frame_offset_->setOperand(1, b.getInt64(bytes));
    bytes *= subgroups_;
  }
  llvm::cast<llvm::PHINode>(subgroup_)->addIncoming(next, b.GetInsertBlock());
  llvm::BasicBlock* done = kernel_.new_block();
  b.CreateCondBr(goes_on, head_, done);
  kernel_.enter(done);
  if (bytes > kMaxWorkspaceBytes) refuse_over_limit("a workgroup's variables take over 256 MiB");
  return bytes;
}

}  // namespace kiln::llvmpipe
