// What can be told of a value from a glance at its definition or its uses.

#pragma once

#include <optional>

#include "compiler_core/ir/function.h"

namespace kiln::passes {

// A byte offset, as a computed part and a constant one.
struct Offset {
  // kNoValue if there is none.
  ir::Value index = ir::kNoValue;
  uint32_t constant = 0;
};
Offset split_offset(const ir::Function& function, ir::Value offset);

struct FixedDescriptor {
  ir::BindingId binding{};
  uint32_t element = 0;
};
// Nothing if a handle is chosen at run time.
std::optional<FixedDescriptor> fixed_descriptor(const ir::Function& function, ir::Value handle);

bool is_return(const ir::Function& function, ir::Value value);

// A power of two, up to 16, that divides an i32. kNoValue stands for zero.
uint32_t known_alignment(const ir::Function& function, ir::Value value);
// The most that an integer scalar can be, without its sign.
uint64_t upper_bound(const ir::Function& function, ir::Value value);

// A bit for each component that something reads. A swizzle counts as a reader, even if it is dead.
ir::ValueMap<uint16_t> find_used_components(const ir::Function& function);
// How many loops each instruction is in.
ir::ValueMap<uint32_t> find_loop_depths(const ir::Function& function);

}  // namespace kiln::passes
