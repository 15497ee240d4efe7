// Control flow is uniform by now, so scopes become plain branches, and params and results phis.

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/llvmpipe/codegen/emit.h"
#include "compiler_core/targets/llvmpipe/codegen/soa_emitter.h"

namespace kiln::llvmpipe {

using ir::Op;

uint32_t emit_soa(llvm::Module& module, const ir::Shader& shader, const Machine& machine) {
  return SoaEmitter(module, shader, machine).run();
}

SoaEmitter::SoaEmitter(llvm::Module& module, const ir::Shader& shader, const Machine& machine)
    : function_(shader.entry()),
      kernel_(module, shader, machine),
      b_(kernel_.b),
      tree_(function_),
      divergence_(function_, tree_),
      facts_(find_lane_facts(shader, tree_, divergence_, machine)),
      interface_(describe_interface(shader)),
      regions_(kernel_),
      workgroup_(kernel_, tree_),
      first_slots_(function_),
      wanted_(function_) {}

uint32_t SoaEmitter::run() {
  number_slots();
  emit_scope(ir::kFunctionScope);
  const uint32_t workspace_bytes = workgroup_.finish();
  kernel_.finish();
  return workspace_bytes;
}

void SoaEmitter::number_slots() {
  uint32_t count = 0;
  for (const ir::Value value : function_.all()) {
    const ir::Instr& instr = function_[value];
    first_slots_[value] = std::exchange(count, count + instr.type.components());
    const bool takes_one = instr.op == Op::kSwizzle && !instr.type.is_vector();
    for (const ir::Value used : function_.operands(value)) {
      wanted_[used] |= takes_one ? 1U << instr.as<ir::Swizzle>()[0] : UINT16_MAX;
    }
  }
  slots_.resize(count);
}

llvm::Value* SoaEmitter::get(ir::Value value, uint32_t component) {
  const ir::Instr& instr = function_[value];
  if (instr.op == Op::kConstant) return kernel_.constant(instr.type.scalar(), instr.as<ir::Bits>().bits);
  if (instr.op == Op::kUndef) return llvm::UndefValue::get(kernel_.scalar_type(instr.type.scalar()));

  Slot& known = slot(value, component);
  if (known.kept.type == nullptr || !workgroup_.is_parted(value, at_)) return known.value;
  if (known.recalled == nullptr || known.recalled->getParent() != b_.GetInsertBlock()) {
    known.recalled = llvm::cast<llvm::Instruction>(workgroup_.recall(known.kept));
  }
  return known.recalled;
}

Components SoaEmitter::get_all(ir::Value value) {
  Components components(function_.type(value).components());
  for (uint32_t i = 0; i < components.size(); ++i) components[i] = get(value, i);
  return components;
}

llvm::Value* SoaEmitter::active_lanes() {
  return kernel_.to_predicate(kernel_.spread(get(function_.operands(at_).back())));
}

void SoaEmitter::define(ir::Value value, const Components& components) {
  for (uint32_t i = 0; i < components.size(); ++i) {
    llvm::Value* component = components[i];
    if (component == nullptr) continue;
    // A vector may keep uniform components beside varying ones.
    if (divergence_.is_divergent(value) && function_.op(value) != Op::kVector) component = kernel_.spread(component);
    slot(value, i).value = component;
    if (workgroup_.is_kept(value) && !kernel_.is_fixed(component)) slot(value, i).kept = workgroup_.keep(component);
  }
}

void SoaEmitter::emit_arm(ir::ValueRange arm) {
  for (const ir::Value statement : function_.statements(arm)) {
    const ir::Instr& instr = function_[statement];
    at_ = statement;
    if (has(instr.op, ir::kOpens)) {
      emit_scope(statement);
    } else if (is_exit(instr.op)) {
      const Labels& labels = labels_[index_of(function_.target(statement))];
      jump(statement, instr.op == Op::kBreak ? labels.end : labels.head);
    } else if (instr.op != Op::kNop && !function_.is_unscoped(statement)) {
      define(statement, emit_operation(instr));
    }
  }
}

void SoaEmitter::emit_scope(ir::Value scope) {
  const Op op = function_.op(scope);
  Labels labels;
  if (scope == ir::kFunctionScope || tree_.count_exits(scope, Op::kBreak) > 0) {
    labels.end = new_merge(function_.results(scope));
  }
  if (op == Op::kLoop) {
    labels.head = new_merge(function_.params(scope));
    jump(scope, labels.head);
    enter_merge(labels.head, function_.params(scope));
  }
  labels_[index_of(scope)] = labels;

  if (op == Op::kIf) {
    if (varies(operand(0))) internal_error("a masked function branches on a varying value");
    llvm::BasicBlock* taken = kernel_.new_block();
    llvm::BasicBlock* other = kernel_.new_block();
    b_.CreateCondBr(operand(0), taken, other);
    kernel_.enter(taken);
    emit_arm(function_.body(scope));
    kernel_.enter(other);
    emit_arm(function_.else_body(scope));
  } else {
    emit_arm(function_.body(scope));
  }
  if (labels.end != nullptr) enter_merge(labels.end, function_.results(scope));
}

// Params and results are scalars, so each has one phi.
llvm::BasicBlock* SoaEmitter::new_merge(ir::ValueRange receivers) {
  llvm::BasicBlock* block = kernel_.new_block();
  for (const ir::Value receiver : receivers) {
    llvm::PHINode::Create(kernel_.stored_type(function_.type(receiver).scalar(), divergence_.is_divergent(receiver)), 2, "", block);
  }
  return block;
}

void SoaEmitter::enter_merge(llvm::BasicBlock* block, ir::ValueRange receivers) {
  kernel_.enter(block);
  Components phis;
  for (llvm::PHINode& phi : block->phis()) phis.push_back(&phi);
  for (size_t i = 0; i < receivers.size(); ++i) define(receivers[i], {phis[i]});
}

void SoaEmitter::jump(ir::Value branch, llvm::BasicBlock* to) {
  for (size_t i = 0; llvm::PHINode& phi : to->phis()) {
    llvm::Value* passed = get(function_.operand(branch, i++));
    if (llvm::isa<llvm::UndefValue>(passed)) passed = llvm::UndefValue::get(phi.getType());
    phi.addIncoming(varies(&phi) ? kernel_.spread(passed) : passed, b_.GetInsertBlock());
  }
  b_.CreateBr(to);
}

}  // namespace kiln::llvmpipe
