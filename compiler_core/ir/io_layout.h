// Where the parts of inputs, outputs and loose uniforms lie.

#pragma once

#include <cstdint>
#include <vector>

#include "compiler_core/exec/interface.h"
#include "compiler_core/ir/shader.h"

namespace kiln::ir {

// The 32-bit words of a value in a slot.
constexpr uint32_t io_words(Type type) { return type.components() * (type.bits() == 64 ? 2 : 1); }
constexpr uint32_t words_per_unit(IoLayout layout) { return layout == IoLayout::kVec4 ? 4 : 1; }

IoLayout layout_of(const Shader& shader, Mode mode);

// A shape's size in a layout's units.
uint32_t io_size(const Shapes& shapes, ShapeId id, IoLayout layout);
// A variable's, for one vertex if it is per-vertex.
uint32_t io_size(const Shader& shader, const Variable& variable, IoLayout layout);

// The slots that a variable touches. Taken in order, the rows' words are the variable's components
// in order (for one vertex). Offsets mean nothing until the mode's locations are assigned.
std::vector<exec::IoRow> io_rows(const Shader& shader, const Variable& variable);

// Inputs include the system values that the code reads and the caller supplies.
exec::Interface describe_interface(const Shader& shader);

}  // namespace kiln::ir
