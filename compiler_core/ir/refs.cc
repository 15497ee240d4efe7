#include "compiler_core/ir/refs.h"

#include <algorithm>

namespace kiln::ir {

std::optional<RefPath> path_of(const Function& function, Value ref) {
  RefPath path;
  for (; function.op(ref) == Op::kPart; ref = function.operand(ref, 0)) {
    path.indices.push_back(function.operand(ref, 1));
  }
  if (function.op(ref) != Op::kVar) return std::nullopt;
  path.variable = function[ref].as<VariableRef>().variable;
  std::ranges::reverse(path.indices);
  return path;
}

VariableId variable_of(const Function& function, Value ref) {
  while (function.op(ref) == Op::kPart) ref = function.operand(ref, 0);
  return function[ref].as<VariableRef>().variable;
}

Displacement build_displacement(Builder& b, const Shapes& shapes, ShapeId shape, Operands indices,
                                Measure measure) {
  Displacement result{.computed = b.i32(0), .shape = shape};
  for (const Value unbounded : indices) {
    const Shape& outer = shapes[result.shape];
    const Value index = b.umin(unbounded, b.i32(outer.part_count() - 1));
    const auto known = b.constant_of(index);
    result.shape = shapes.part(result.shape, known.value_or(0));
    if (!known) {
      result.computed = b.iadd(result.computed, b.imul(index, b.i32(measure(result.shape))));
    } else if (outer.is_value() || outer.is_array()) {
      result.fixed += *known * measure(result.shape);
    } else {
      for (size_t member = 0; member < *known; ++member)
        result.fixed += measure(outer.parts[member]);
    }
  }
  return result;
}

ShapeId select_part(const Shader& shader, const Function& function, ShapeId shape, Value index) {
  return shader.shapes.part(shape, function.constant(index).value_or(0));
}

ShapeId shape_of(const Shader& shader, const Function& function, const RefPath& path) {
  ShapeId shape = shader[path.variable].shape;
  for (const Value index : path.indices) shape = select_part(shader, function, shape, index);
  return shape;
}

}  // namespace kiln::ir
