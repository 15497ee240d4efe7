// The passes that only Mali needs. Each returns whether it changed the shader.

#pragma once

#include "compiler_core/targets/mali/lowered.h"

namespace kiln::mali {

// These throw a Refusal that names what the hardware, or Kiln's code for it, lacks.
void require_supported_stage(Stage stage);
// For an optimised shader, in which doubles that were only constants have been folded.
void require_supported_types(const ir::Shader& shader);
// For a lowered shader.
void require_supported_operations(const ir::Shader& shader, Family family);

// Before inputs and outputs are lowered.

// Leaves only the system values that lowered.h lists. Needs scalarise.
bool lower_system_values(ir::Shader& shader, const Machine& machine);
// Reads the machine's tile inputs as inputs, and not as images.
bool read_attachments_from_tile(ir::Shader& shader, const Machine& machine);

// Between lower_io and split_io_into_slots.

// Also stores the captured outputs to the transform feedback buffers.
bool lower_transform_feedback(ir::Shader& shader);

// After split_io_into_slots.

// Takes the position to the window, clamps and narrows the point size, and multiplies
// noperspective varyings by w.
bool lower_vertex_outputs(ir::Shader& shader, const Machine& machine);
// Divides noperspective varyings by w again.
bool lower_linear_varyings(ir::Shader& shader, const Machine& machine);
// Puts a fragment shader's outputs in order, and drops colours that have no attachment.
bool lower_fragment_outputs(ir::Shader& shader, const Machine& machine);
// Makes a fragment shader's medium-precision inputs and colours 16 bits wide, where that saves
// conversions or loses nothing that the attachment keeps. Clears `medium_precision` elsewhere.
bool narrow_medium_precision(ir::Shader& shader, const Machine& machine);

// Whether the position program stores a vertex shader's output.
bool is_for_tiler(exec::Builtin builtin);
// Of a lowered shader, with the types that were declared.
exec::Interface declared_interface(const ir::Shader& shader);
// Where the driver puts each binding's descriptors.
std::vector<Placement> place_bindings(std::span<const exec::Binding> bindings, Family family);

}  // namespace kiln::mali
