// Following a reference back to its variable.

#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/shader.h"

namespace kiln::ir {

struct RefPath {
  VariableId variable{};
  // Outermost first.
  Values indices;
};

// Nothing for a reference that comes from a function's param.
std::optional<RefPath> path_of(const Function& function, Value ref);

// The variable of a reference that does not come from a param.
VariableId variable_of(const Function& function, Value ref);

// The part of a shape that an index selects. Only a struct's index is read.
ShapeId select_part(const Shader& shader, const Function& function, ShapeId shape, Value index);
ShapeId shape_of(const Shader& shader, const Function& function, const RefPath& path);

// Says how many units a shape takes.
using Measure = absl::FunctionRef<uint32_t(ShapeId)>;

// How far into a shape some indices lead. Computed indices are kept in range.
struct Displacement {
  uint32_t fixed = 0;
  // An i32.
  Value computed = kNoValue;
  // That of the part reached.
  ShapeId shape{};
};
Displacement build_displacement(Builder& b, const Shapes& shapes, ShapeId shape, Operands indices,
                                Measure measure);

// Whether the operation's first operand is a reference that it reads or writes through.
constexpr bool accesses_variable(Op op) {
  return op == Op::kLoadVar || op == Op::kStoreVar || op == Op::kInterpolateVar;
}

}  // namespace kiln::ir
