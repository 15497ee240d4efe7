// Control flow is uniform by now, so scopes become plain branches, and params and results phis.

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/support/refusal.h"
#include "compiler_core/targets/llvmpipe/codegen/emit.h"
#include "compiler_core/targets/llvmpipe/codegen/soa_emitter.h"

namespace kiln::llvmpipe {

using ir::Op;

exec::CpuWorkspace emit_soa(llvm::Module& module, const ir::Shader& shader,
                            const exec::Interface& interface, const Machine& machine) {
  return SoaEmitter(module, shader, interface, machine).run();
}

SoaEmitter::SoaEmitter(llvm::Module& module, const ir::Shader& shader,
                       const exec::Interface& interface, const Machine& machine)
    : function_(shader.entry()),
      kernel_(module, shader, machine),
      b_(kernel_.b),
      tree_(function_),
      divergence_(function_, tree_),
      facts_(find_lane_facts(shader, tree_, divergence_, machine)),
      interface_(interface),
      pauses_(shader, tree_, machine),
      regions_(kernel_),
      workgroup_(kernel_, pauses_),
      first_slots_(function_),
      wanted_(function_) {}

exec::CpuWorkspace SoaEmitter::run() {
  number_slots();
  emit_scope(ir::kFunctionScope);
  const exec::CpuWorkspace workspace = workgroup_.finish();
  kernel_.finish();
  return workspace;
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

bool SoaEmitter::is_linear(ir::Value value) const {
  return divergence_.is_divergent(value) && function_.type(value) == ir::kI32 &&
         facts_[value].is_certain && facts_[value].run == kernel_.machine.lanes;
}

llvm::Value* SoaEmitter::get(ir::Value value, uint32_t component) {
  llvm::Value* held = get_held(value, component);
  if (!is_linear(value)) return held;
  return b_.CreateAdd(kernel_.spread(held),
                      kernel_.ramp(facts_[value].stride, kernel_.machine.lanes));
}

llvm::Value* SoaEmitter::get_first_lane(ir::Value value) {
  return kernel_.read_lane(function_.type(value).scalar(), get_held(value, 0), b_.getInt32(0));
}

llvm::Value* SoaEmitter::get_held(ir::Value value, uint32_t component) {
  const ir::Instr& instr = function_[value];
  if (instr.op == Op::kConstant)
    return kernel_.constant(instr.type.scalar(), instr.as<ir::Bits>().bits);
  if (instr.op == Op::kUndef)
    return llvm::UndefValue::get(kernel_.scalar_type(instr.type.scalar()));
  if (is_made_at_each_use(value)) return make_at_use(value, component);

  Slot& known = slot(value, component);
  if (known.value != nullptr && (known.kept.type == nullptr || !pauses_.separates(value, at_)))
    return known.value;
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
    if (is_held_as_vector(value) && function_.op(value) != Op::kVector)
      component = kernel_.spread(component);
    slot(value, i).value = component;
    if (!pauses_.outlives_pause(value) || llvm::isa<llvm::Constant>(component)) continue;
    slot(value, i).kept = workgroup_.reserve(component->getType());
    workgroup_.keep(slot(value, i).kept, component);
  }
}

void SoaEmitter::emit_arm(ir::ValueRange arm) {
  for (const ir::Value statement : function_.statements(arm)) {
    const ir::Instr& instr = function_[statement];
    at_ = statement;
    if (pauses_.part_of(statement) != workgroup_.part()) {
      workgroup_.emit_cut();
      regions_.forget_preamble();
    }
    if (has(instr.op, ir::kOpens)) {
      emit_scope(statement);
    } else if (is_exit(instr.op)) {
      const Labels& labels = labels_[index_of(function_.target(statement))];
      const Label& to = instr.op == Op::kBreak ? labels.end : labels.head;
      pass_values(statement, to);
      jump(to);
    } else if (instr.op != Op::kNop && !function_.is_unscoped(statement) &&
               !is_made_at_each_use(statement)) {
      define(statement, emit_operation(instr));
    }
  }
}

void SoaEmitter::emit_scope(ir::Value scope) {
  const Op op = function_.op(scope);
  const bool ends = scope == ir::kFunctionScope || tree_.count_exits(scope, Op::kBreak) > 0;
  Labels labels;
  if (ends) labels.end = new_label(scope, function_.end_of(scope), function_.results(scope));
  if (op == Op::kLoop) {
    labels.head = new_label(scope, scope, function_.params(scope));
    pass_values(scope, labels.head);
    jump(labels.head);
    enter(labels.head, function_.params(scope));
  }
  labels_[index_of(scope)] = labels;

  if (op == Op::kIf) {
    emit_if(scope);
  } else {
    emit_arm(function_.body(scope));
  }
  if (ends) enter(labels.end, function_.results(scope));
}

void SoaEmitter::emit_if(ir::Value scope) {
  if (varies(operand(0))) internal_error("a masked function branches on a varying value");
  const ir::ValueRange none(scope, scope);
  Label other = new_label(scope, function_.body(scope).limit(), none);
  const bool is_near = other.part == workgroup_.part();
  // Before the cut, the else arm uses what is in registers, so nothing may resume there.
  if (is_near) other.point.reset();
  llvm::BasicBlock* taken = kernel_.new_block();
  llvm::BasicBlock* not_taken = is_near ? other.block : kernel_.new_block();
  b_.CreateCondBr(operand(0), taken, not_taken);
  if (!is_near) {
    kernel_.enter(not_taken);
    jump(other);
  }
  kernel_.enter(taken);
  emit_arm(function_.body(scope));
  enter(other, none);
  emit_arm(function_.else_body(scope));
}

// Params and results are scalars, so each has one phi or one place in the frame.
SoaEmitter::Label SoaEmitter::new_label(ir::Value scope, ir::Value place,
                                        ir::ValueRange receivers) {
  Label label{llvm::BasicBlock::Create(b_.getContext()), pauses_.part_of(place)};
  if (pauses_.is_cut(scope)) label.point = workgroup_.new_point();
  for (const ir::Value receiver : receivers) {
    llvm::Type* type =
        kernel_.stored_type(function_.type(receiver).scalar(), is_held_as_vector(receiver));
    if (label.point) {
      slot(receiver, 0).kept = workgroup_.reserve(type);
    } else {
      llvm::PHINode::Create(type, 2, "", label.block);
    }
  }
  return label;
}

void SoaEmitter::enter(const Label& label, ir::ValueRange receivers) {
  kernel_.enter(label.block);
  if (label.point) return workgroup_.resume_at(*label.point, label.block);
  Components phis;
  for (llvm::PHINode& phi : label.block->phis()) phis.push_back(&phi);
  for (size_t i = 0; i < receivers.size(); ++i) define(receivers[i], {phis[i]});
}

void SoaEmitter::pass_values(ir::Value branch, const Label& to) {
  const ir::ValueRange receivers = receivers_of(function_, branch);
  // All are read before any is written, since params may feed each other.
  Components values;
  for (size_t i = 0; i < receivers.size(); ++i) {
    values.push_back(is_held_as_vector(receivers[i]) ? kernel_.spread(operand(i))
                                                     : get_first_lane(function_.operand(at_, i)));
  }
  if (to.point) {
    for (size_t i = 0; i < values.size(); ++i)
      workgroup_.keep(slot(receivers[i], 0).kept, values[i]);
    return;
  }
  for (size_t i = 0; llvm::PHINode& phi : to.block->phis())
    phi.addIncoming(values[i++], b_.GetInsertBlock());
}

void SoaEmitter::jump(const Label& to) {
  if (to.part != workgroup_.part()) return workgroup_.leave(to.part, *to.point);
  b_.CreateBr(to.block);
}

}  // namespace kiln::llvmpipe
