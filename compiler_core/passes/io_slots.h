// Inputs and outputs once lower_io has laid them out in slots of four words.

#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "compiler_core/ir/builder.h"
#include "compiler_core/ir/shader.h"

namespace kiln::passes {

constexpr bool loads_io(ir::Op op) { return op == ir::Op::kLoadIo || op == ir::Op::kInterpolateIo; }

// The variable that an access is in.
const ir::Variable& variable_at(const ir::Shader& shader, ir::IoAccess access);

// Declares a variable of one slot, after all others of its mode, and returns the way to it.
ir::IoAccess declare_slot(ir::Shader& shader, ir::Variable variable, ir::Type type);

// All that is stored to one slot, from its first word.
struct Output {
  ir::Variable variable;
  ir::Value value = ir::kNoValue;
};
using OutputEditor = absl::FunctionRef<void(ir::Builder& b, std::vector<Output>& outputs)>;
// Lets `edit` change, add, drop and reorder the outputs of a shader that has been through
// split_io_into_slots, and then declares and stores them anew.
void edit_outputs(ir::Shader& shader, OutputEditor edit);

}  // namespace kiln::passes
