// Local variables as memory: a component takes a word, or two if it has 64 bits.

#pragma once

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/refs.h"

namespace kiln::passes {

inline uint32_t bytes_of(const ir::Shapes& shapes, ir::ShapeId shape) {
  return 4 * io_size(shapes, shape, ir::IoLayout::kScalar);
}

// The byte offset of a reference, in a variable that begins at `start`.
ir::Value build_offset(ir::Builder& b, const ir::Shader& shader, const ir::RefPath& path,
                       uint32_t start);

// The type that holds a value in such memory, and the way to and from it.
ir::Type word_type(ir::Type type);
ir::Value to_words(ir::Builder& b, ir::Value value);
ir::Value from_words(ir::Builder& b, ir::Type type, ir::Value words);

}  // namespace kiln::passes
