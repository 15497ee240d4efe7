#include "compiler_core/spirv/translate/constant_operations.h"

#include "compiler_core/spirv/names.h"
#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/instructions.h"

namespace kiln::spirv::to_ir {
namespace {

using enum spv::Op;

bool is_bool(Scalar scalar) { return scalar == Scalar::kBool; }

// The validator does not look at the operands. Composite instructions check their own.
bool is_well_typed(const Translation& translation, Instruction operation) {
  const auto operand = [&](size_t word) -> const Type& {
    // Refuses an id that is no constant, and so may have no type.
    translation.constants.require(operation.id(word));
    return translation.types.of_value(operation.id(word));
  };
  const Type& result = translation.types[operation.id(1)];
  const ir::Type first = operand(3).value;
  const auto converts = [&](bool (*is_kind)(Scalar)) {
    return is_kind(first.scalar()) && is_kind(result.value.scalar());
  };
  switch (const spv::Op op = operation.op()) {
    case OpCompositeExtract: return true;
    case OpCompositeInsert: return &operand(4) == &result;
    case OpVectorShuffle:
      return first.is_vector() && operand(4).value.scalar() == first.scalar() &&
             operation.size() - 5 == result.value.components();
    case OpSelect:
      return (first == ir::kBool || first == result.value.with(Scalar::kBool)) &&
             &operand(4) == &result && &operand(5) == &result;
    case OpSConvert:
    case OpUConvert: return converts(ir::is_int);
    case OpFConvert: return converts(ir::is_float);
    case OpQuantizeToF16: return first.scalar() == Scalar::kF32;
    case OpSNegate:
    case OpNot: return ir::is_int(first.scalar());
    case OpLogicalNot: return is_bool(first.scalar());
    case OpLogicalAnd:
    case OpLogicalOr:
    case OpLogicalEqual:
    case OpLogicalNotEqual: return is_bool(first.scalar()) && operand(4).value == first;
    case OpShiftLeftLogical:
    case OpShiftRightLogical:
    case OpShiftRightArithmetic:
      return ir::is_int(first.scalar()) && ir::is_int(operand(4).value.scalar()) &&
             operand(4).value.components() == first.components();
    default: {
      constexpr spv::Op kOnIntegers[] = {OpIAdd,
                                         OpISub,
                                         OpIMul,
                                         OpUDiv,
                                         OpSDiv,
                                         OpUMod,
                                         OpSRem,
                                         OpSMod,
                                         OpBitwiseOr,
                                         OpBitwiseXor,
                                         OpBitwiseAnd,
                                         OpIEqual,
                                         OpINotEqual,
                                         OpULessThan,
                                         OpSLessThan,
                                         OpUGreaterThan,
                                         OpSGreaterThan,
                                         OpULessThanEqual,
                                         OpSLessThanEqual,
                                         OpUGreaterThanEqual,
                                         OpSGreaterThanEqual};
      return std::ranges::count(kOnIntegers, op) != 0 && ir::is_int(first.scalar()) &&
             operand(4).value == first;
    }
  }
}

}  // namespace

// Translates the operation as if it were a function's only instruction, and lets the builder fold.
void fold_constant_operation(Translation& translation, Instruction constant) {
  const Id id = constant.id(2);
  const auto op = constant.as<spv::Op>(3);
  std::vector<uint32_t> words = {first_word(op, constant.size() - 1), constant[1], constant[2]};
  std::ranges::copy(constant.words_from(4), std::back_inserter(words));
  const Instruction operation(words.data());
  if (!is_well_typed(translation, operation)) {
    refuse_invalid("the operands of the constant " + translation.catalogue.describe(id) +
                   " do not suit " + name_of(op));
  }

  const Plan plan{
      .code = {.id = id, .id_count = 1}, .steps = {{Step::Kind::kCode}}, .usages = {{}}};
  Frame frame(translation, plan, {}, ir::Simplification::kConstants);
  translate_instruction(frame, operation);
  translation.constants.record(id, frame.b, frame.leaves(id));
}

}  // namespace kiln::spirv::to_ir
