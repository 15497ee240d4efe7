#include "compiler_core/spirv/translate/function.h"

#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/translate/bulk_copies.h"
#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/instructions.h"
#include "compiler_core/spirv/translate/private_variables.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;
using Kind = Step::Kind;

void append_leaf_types(const Type& type, ir::Types& types) {
  constexpr size_t kMaxOperands = std::numeric_limits<decltype(ir::Instr::operand_count)>::max();
  if (types.size() + type.leaves > kMaxOperands) {
    refuse_over_limit("a call passes more than " + std::to_string(kMaxOperands) + " values");
  }
  for (uint64_t i = 0; i < type.leaves; ++i) types.push_back(type.leaf_type(i));
}

ir::Types result_types(const Type& type) {
  if (type.has_ref) refuse_unsupported("a function returns a pointer to a variable");
  ir::Types types;
  append_leaf_types(type, types);
  return types;
}

ir::Types parameter_types(const Translation& translation, const Plan& plan) {
  ir::Types types;
  for (const Instruction parameter : plan.parameters) {
    const Type& type = translation.types[parameter.id(1)];
    if (type.has_ref && !type.is_leaf()) {
      refuse_unsupported("a composite holds a pointer to a variable");
    }
    append_leaf_types(type, types);
  }
  return types;
}

class FunctionBuilder {
 public:
  FunctionBuilder(Translation& translation, const Plan& plan)
      : plan_(plan),
        frame_(translation, plan, parameter_types(translation, plan), translation.level),
        results_(result_types(frame_.type(plan.code.header().id(1)))),
        scopes_(plan.steps.size()) {}

  ir::Function build() {
    b_.reserve(plan_.code.words.size() / 3);
    define_parameters();
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      frame_.move_to(static_cast<StepId>(i));
      scopes_[i] = take_step(plan_.steps[i]);
    }
    return b_.finish();
  }

 private:
  void define_parameters() {
    Value next = b_.function().params(ir::kFunctionScope).first();
    for (const Instruction parameter : plan_.parameters) {
      Values leaves(frame_.type(parameter.id(1)).leaves);
      for (Value& leaf : leaves) leaf = std::exchange(next, next + 1);
      frame_.define_parameter(parameter.id(2), std::move(leaves));
      private_variables_.copy_if_by_value(parameter.id(2));
    }
  }

  // Returns the scope that it opens, if any.
  Value take_step(const Step& step) {
    switch (step.kind) {
      case Kind::kBlock: return b_.begin_block();
      case Kind::kLoop: return b_.begin_loop().scope;
      case Kind::kIf:
      case Kind::kIfChosen:
      case Kind::kIfFlag: return b_.begin_if(b_.reachable() ? condition(step) : b_.boolean(false));
      case Kind::kElse: b_.begin_else(); break;
      case Kind::kEnd: b_.end(); break;
      default:
        if (b_.reachable()) {
          take_reached_step(step);
        } else if (step.kind == Kind::kCode && plan_.has_selectors) {
          skip_block(plan_.block(step.block));
        }
    }
    return ir::kNoValue;
  }

  void take_reached_step(const Step& step) {
    switch (step.kind) {
      case Kind::kCode: return build_block(plan_.block(step.block));
      case Kind::kSetPhis: return set_phis(plan_.edge(step.block, step.target));
      case Kind::kArmCase: return b_.store_var(flag_of(step.target), condition(step));
      case Kind::kFallInto: return b_.store_var(flag_of(step.target), b_.boolean(true));
      case Kind::kChoose: return b_.store_var(selector_of(step.choice), b_.i32(step.choice.value));
      case Kind::kContinue: return b_.continue_loop(scopes_[index_of(step.scope)]);
      default: return b_.break_to(scopes_[index_of(step.scope)]);
    }
  }

  Value condition(const Step& step) {
    if (step.kind == Kind::kIfChosen) {
      return b_.ieq(b_.load_var(ir::kI32, selector_of(step.choice)), b_.i32(step.choice.value));
    }
    if (step.kind == Kind::kIfFlag) return b_.load_var(ir::kBool, flag_of(step.target));
    const BasicBlock& block = plan_.block(step.block);
    const Value selector = frame_.value(block.terminator.id(1));
    const bool is_first = step.target == block.successors.front();
    if (block.terminator.op() == OpBranchConditional)
      return is_first ? selector : b_.inot(selector);

    const std::span<const Id> listed =
        is_first ? std::span(block.successors).subspan(1) : std::span(&step.target, 1);
    Value matches = ir::kNoValue;
    for (const Id target : listed) {
      for (const uint64_t literal : plan_.edge(step.block, target).cases) {
        const Value equal = b_.ieq(selector, int_like(b_, selector, literal));
        matches = matches == ir::kNoValue ? equal : b_.ior(matches, equal);
      }
    }
    if (matches == ir::kNoValue) matches = b_.boolean(false);
    return is_first ? b_.inot(matches) : matches;
  }

  Value flag_of(Id label) {
    const auto [entry, is_new] = variables_.try_emplace(label);
    if (is_new) entry->second = frame_.shader().add_local(ir::kBool);
    return b_.var(entry->second);
  }

  Value selector_of(Choice choice) {
    const auto [entry, is_new] = selectors_.try_emplace(choice.selector);
    if (is_new) entry->second = frame_.shader().add_local(ir::kI32);
    return b_.var(entry->second);
  }

  // Edges write a phi's variable, and only the phi reads it, so all phis change at once.
  Pointer inbox_of(Id phi) {
    const Type& type = frame_.type_of(phi);
    const auto shared = plan_.shared_inboxes.find(phi);
    const auto [entry, is_new] =
        variables_.try_emplace(shared == plan_.shared_inboxes.end() ? phi : shared->second);
    if (is_new) entry->second = frame_.translation.add_local(type);
    return {&type, VariableRoot{entry->second}};
  }

  void set_phis(const Edge& edge) {
    for (const auto [phi, value] : edge.phis) store(frame_, inbox_of(phi), frame_.leaves(value));
  }

  void build_block(const BasicBlock& block) {
    for (const Instruction instruction : Instructions(block.body)) {
      if (instruction.op() == OpPhi) {
        frame_.define(instruction.id(2), load(frame_, inbox_of(instruction.id(2))));
      } else if (instruction.op() == OpFunctionCall) {
        call(instruction);
      } else if (!private_variables_.translate(instruction) &&
                 !bulk_copies_.translate(instruction, block.body)) {
        translate_instruction(frame_, instruction);
      }
      check_size();
    }
    if (block.successors.empty()) leave(block.terminator);
  }

  // The builder limits only one function, and inlining finds their sum too late to bound the work.
  void check_size() const {
    if (frame_.translation.instructions_built + b_.function().size() <= ir::kMaxInstructions)
      return;
    refuse_over_limit("the shader grows past " + std::to_string(ir::kMaxInstructions) +
                      " instructions");
  }

  // A constant condition rules the block out, but a selector hides that from the blocks that it
  // dominates. They will be built, so what they use needs some value.
  void skip_block(const BasicBlock& block) {
    for (const Instruction instruction : Instructions(block.body)) {
      const Id result = result_of(instruction);
      if (result == kNoId || !plan_.usage_of(result).outlives_arm) continue;
      const Type& type = frame_.type_of(result);
      Values zeros(type.flat_size());
      for (size_t i = 0; i < zeros.size(); ++i) zeros[i] = b_.zero(type.leaf_type(i));
      frame_.define(result, std::move(zeros));
    }
  }

  void call(Instruction instruction) {
    Values arguments;
    for (const uint32_t argument : instruction.words_from(4)) {
      std::ranges::copy(frame_.leaves(Id{argument}), std::back_inserter(arguments));
    }
    const ir::FunctionId callee = frame_.translation.functions.at(instruction.id(3));
    frame_.define(instruction.id(2),
                  b_.call(callee, arguments, result_types(frame_.type(instruction.id(1)))));
  }

  void leave(Instruction terminator) {
    if (terminator.op() == OpKill || terminator.op() == OpTerminateInvocation) {
      return b_.terminate();
    }
    if (terminator.op() == OpReturnValue) {
      return b_.break_to(ir::kFunctionScope, frame_.leaves(terminator.id(1)));
    }
    Values zeros;
    for (const ir::Type type : results_) zeros.push_back(b_.zero(type));
    b_.break_to(ir::kFunctionScope, zeros);
  }

  const Plan& plan_;
  Frame frame_;
  BulkCopies bulk_copies_{frame_, plan_};
  PrivateVariables private_variables_{frame_, plan_.code};
  Builder& b_ = frame_.b;
  ir::Types results_;
  std::vector<Value> scopes_;
  // For phis, and for the labels of cases that are fallen into.
  absl::flat_hash_map<Id, ir::VariableId> variables_;
  absl::flat_hash_map<SelectorId, ir::VariableId> selectors_;
};

}  // namespace

void translate_instruction(Frame& frame, Instruction instruction) {
  // A kernel's own handling of memory goes before the general one, and then the commonest.
  constexpr std::array kFamilies = {
      translate_kernel_memory,   translate_memory,   translate_composite, translate_arithmetic,
      translate_conversion,      translate_extended, translate_matrix,    translate_image,
      translate_synchronisation, translate_integer,  translate_subgroup,  translate_graphics,
      translate_kernel_group};
  frame.floats.begin_instruction(may_be_inexact(frame.catalogue(), result_of(instruction)));
  for (const auto translate_family : kFamilies) {
    if (translate_family(frame, instruction)) return;
  }
  if (instruction.op() == OpNop || instruction.op() == OpAssumeTrueKHR) return;
  refuse_unsupported("the instruction " + name_of(instruction.op()) + " is not supported");
}

ir::Function translate_function(Translation& translation, const FunctionCode& code) {
  const Plan plan = make_plan(translation.catalogue, code);
  return FunctionBuilder(translation, plan).build();
}

}  // namespace kiln::spirv::to_ir
