#include "compiler_core/passes/local_memory.h"

namespace kiln::passes {

using namespace ir;

Value build_offset(Builder& b, const Shader& shader, const RefPath& path, uint32_t start) {
  const Displacement place =
      build_displacement(b, shader.shapes, shader[path.variable].shape, path.indices,
                         [&](ShapeId shape) { return bytes_of(shader.shapes, shape); });
  return b.iadd(place.computed, b.i32(start + place.fixed));
}

Type word_type(Type type) { return type.bits() >= 32 ? type : type.with(Scalar::kI32); }

Value to_words(Builder& b, Value value) {
  const Type type = b.type(value);
  if (type.bits() >= 32) return value;
  if (type.scalar() == Scalar::kBool) return b.select(value, b.i32(1), b.i32(0));
  return b.uresize(Scalar::kI32, b.bitcast(int_of(type.bits()), value));
}

Value from_words(Builder& b, Type type, Value words) {
  if (type.bits() >= 32) return words;
  if (type.scalar() == Scalar::kBool) return b.ine(words, b.i32(0));
  return b.bitcast(type.scalar(), b.uresize(int_of(type.bits()), words));
}

}  // namespace kiln::passes
