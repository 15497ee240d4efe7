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

ShapeId select_part(const Shader& shader, const Function& function, ShapeId shape, Value index) {
  return shader.shapes.part(shape, function.constant(index).value_or(0));
}

ShapeId shape_of(const Shader& shader, const Function& function, const RefPath& path) {
  ShapeId shape = shader[path.variable].shape;
  for (const Value index : path.indices) shape = select_part(shader, function, shape, index);
  return shape;
}

}  // namespace kiln::ir
