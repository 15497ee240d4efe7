#include "compiler_core/ir/fold.h"

#include <algorithm>

#include "compiler_core/ir/evaluate.h"

namespace kiln::ir {
namespace {

bool is_all_constant(const Function& function, Value value) {
  if (function.op(value) != Op::kVector) return function.is_constant(value);
  return std::ranges::all_of(function.operands(value),
                             [&](Value component) { return function.is_constant(component); });
}

[[gnu::noinline]] Value evaluate_alu(Builder& b, const Operation& alu) {
  const Function& function = b.function();
  const Scalar from = b.type(alu[0]).scalar();
  Values results(alu.type.components());
  for (size_t component = 0; component < results.size(); ++component) {
    std::array<uint64_t, 3> bits{};
    for (size_t i = 0; i < alu.operands.size(); ++i) {
      bits[i] = *b.constant_of(alu.type.is_vector() ? function.operand(alu[i], component) : alu[i]);
    }
    results[component] =
        b.constant(alu.type.element(), evaluate(alu.op, alu.type.scalar(), from, bits));
  }
  return b.vector(results);
}

Value fold_alu(Builder& b, const Operation& alu) {
  for (const Value operand : alu.operands) {
    if (!is_all_constant(b.function(), operand)) return kNoValue;
  }
  return evaluate_alu(b, alu);
}

Value fold_swizzle(Builder& b, const Operation& operation) {
  const Function& function = b.function();
  const Value source = operation[0];
  const auto swizzle = operation.as<Swizzle>();
  const uint32_t count = operation.type.components();

  switch (function.op(source)) {
    case Op::kUndef: return b.undef(operation.type);
    case Op::kVector: {
      Values picked(count);
      for (size_t i = 0; i < count; ++i) picked[i] = function.operand(source, swizzle[i]);
      return b.vector(picked);
    }
    case Op::kSwizzle: {
      const auto inner = function[source].as<Swizzle>();
      Swizzle composed;
      for (size_t i = 0; i < count; ++i) composed.set(i, inner[swizzle[i]]);
      return b.emit(Op::kSwizzle, operation.type, {function.operand(source, 0)}, composed);
    }
    default: break;
  }
  for (size_t i = 0; i < count; ++i) {
    if (swizzle[i] != i) return kNoValue;
  }
  return operation.type == b.type(source) ? source : kNoValue;
}

// A vector that puts another's components back in order is that other.
Value fold_vector(const Function& function, const Operation& vector) {
  if (function.op(vector[0]) != Op::kSwizzle) return kNoValue;
  const Value source = function.operand(vector[0], 0);
  if (function.type(source) != vector.type) return kNoValue;
  for (size_t i = 0; i < vector.operands.size(); ++i) {
    const Instr& component = function[vector[i]];
    if (component.op != Op::kSwizzle || function.operand(vector[i], 0) != source ||
        component.as<Swizzle>()[0] != i) {
      return kNoValue;
    }
  }
  return source;
}

// Narrowing has one form, and a resize of a resize is one resize unless bits are lost between.
Value fold_resize(Builder& b, const Operation& outer) {
  const Scalar to = outer.type.scalar();
  const uint32_t middle = b.type(outer[0]).bits();
  const bool narrows = bits_of(to) < middle;
  if (narrows && outer.op == Op::kSresize) return b.uresize(to, outer[0]);

  const Op inner = b.function().op(outer[0]);
  if (inner != Op::kUresize && inner != Op::kSresize) return kNoValue;
  const Value source = b.function().operand(outer[0], 0);
  const bool extends_alike =
      b.type(source).bits() < middle && (inner == Op::kUresize || outer.op == Op::kSresize);
  return narrows || extends_alike ? b.convert(inner, to, source) : kNoValue;
}

// Widening a float loses nothing.
Value fold_float_resize(Builder& b, const Operation& outer) {
  if (b.function().op(outer[0]) != Op::kFresize) return fold_alu(b, outer);
  const Value source = b.function().operand(outer[0], 0);
  const bool comes_back =
      b.type(source) == outer.type && outer.type.bits() < b.type(outer[0]).bits();
  return comes_back ? source : kNoValue;
}

Value fold_repack(Builder& b, const Operation& repack) {
  const Function& function = b.function();
  if (function.op(repack[0]) == Op::kUndef) return b.undef(repack.type);
  if (is_all_constant(function, repack[0])) return b.reinterpret(repack.type, repack[0]);
  if (function.op(repack[0]) != Op::kRepack) return kNoValue;
  const Value source = function.operand(repack[0], 0);
  return b.type(source) == repack.type ? source : kNoValue;
}

}  // namespace

Value fold(Builder& builder, const Operation& operation) {
  switch (operation.op) {
    case Op::kCopy: return operation[0];
    case Op::kSwizzle: return fold_swizzle(builder, operation);
    case Op::kVector: return fold_vector(builder.function(), operation);
    case Op::kRepack: return fold_repack(builder, operation);
    case Op::kFresize: return fold_float_resize(builder, operation);
    case Op::kUresize:
    case Op::kSresize:
      if (!is_all_constant(builder.function(), operation[0]))
        return fold_resize(builder, operation);
      [[fallthrough]];
    default: return is_alu(operation.op) ? fold_alu(builder, operation) : kNoValue;
  }
}

}  // namespace kiln::ir
