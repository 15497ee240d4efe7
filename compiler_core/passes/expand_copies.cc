#include "compiler_core/ir/counted_loop.h"
#include "compiler_core/ir/refs.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/lowerings.h"
#include "compiler_core/passes/passes.h"

namespace kiln::passes {
namespace {

using namespace ir;

// Longer arrays are copied by a loop, so that code stays in proportion to the module.
constexpr uint32_t kMaxUnrolledLeaves = 256;

void copy_parts(Builder& b, const Shapes& shapes, ShapeId id, Value to, Value from) {
  const Shape& shape = shapes[id];
  if (shape.is_value()) return b.store_var(to, b.load_var(shape.value, from));

  if (shape.is_array() && shapes.leaf_count(id) > kMaxUnrolledLeaves) {
    return build_counted_loop(b, shape.length, [&](Value i) {
      copy_parts(b, shapes, shape.parts[0], b.part(to, i), b.part(from, i));
    });
  }
  for (uint32_t i = 0; i < shape.part_count(); ++i) {
    copy_parts(b, shapes, shapes.part(id, i), b.part(to, b.i32(i)), b.part(from, b.i32(i)));
  }
}

}  // namespace

bool expand_copies(Shader& shader) {
  const auto expand = [&](Builder& b, const Operation& copy) -> Lowered {
    if (copy.op != Op::kCopyVar) return std::nullopt;
    const ShapeId shape = shape_of(shader, b.function(), *path_of(b.function(), copy[0]));
    copy_parts(b, shader.shapes, shape, copy[0], copy[1]);
    return kNoValue;
  };
  return shader.entry().contains(Op::kCopyVar) && lower_operations(shader, {expand});
}

}  // namespace kiln::passes
