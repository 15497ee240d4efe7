// The passes and lowerings that only Intel needs. Each pass returns whether it changed the shader.

#pragma once

#include "compiler_core/passes/lowerings.h"
#include "compiler_core/targets/intel/lowered.h"

namespace kiln::intel {

// These throw a Refusal that names what the hardware, or Kiln's code for it, lacks.
void require_supported_interface(const ir::Shader& shader);
// The further limits of Haswell, for a shader with no dead code.
void require_haswell_support(const ir::Shader& shader, const Machine& machine);
// For a lowered shader.
void require_supported_operations(const ir::Shader& shader);

// Before inputs and outputs are lowered.

// Sets Lowered::subgroup_size if the shader can tell it, Lowered::per_sample, and a control
// shader's domain.
bool settle_launch(ir::Shader& shader, const Machine& machine);
// Drops the colours that have no attachment, and other outputs that the hardware would not take.
bool remove_unused_outputs(ir::Shader& shader, const Machine& machine);
// A helper invocation writes nothing, so it would never leave the loop that such an atomic becomes.
bool keep_helpers_from_float_atomics(ir::Shader& shader);
// Does 64-bit atomics in workgroup memory under a lock, which takes one more word of it.
bool lock_wide_atomics(ir::Shader& shader);
// Reads storage images whose formats typed messages lack through integer views. Needs scalarise.
bool lower_storage_formats(ir::Shader& shader, const Machine& machine);

// After lower_io in slots.

// Keeps a control thread's lanes past the last output vertex from running.
bool guard_patch_lanes(ir::Shader& shader);
// Counts a geometry shader's vertices, stores each in its place, and builds the control data.
// Leaves local variables for promote_variables.
bool lower_emits(ir::Shader& shader);
// Interpolates at a sample or an offset with derivatives, taken while all lanes are still active.
bool lower_interpolation(ir::Shader& shader, const Machine& machine);
// Interpolates an input once, where several arms would each do so.
bool hoist_repeated_inputs(ir::Shader& shader);

// Lowerings, which need scalarise.

// Accesses of inputs and outputs, as those of 32-bit words in one slot.
passes::Lowered lower_io_to_words(ir::Builder& b, const ir::Operation& operation,
                                  const ir::Shader& shader, const Machine& machine);
// Leaves only the system values that lowered.h lists, after the shared lowerings of them.
passes::Lowered lower_system_values(ir::Builder& b, const ir::Operation& operation,
                                    const Machine& machine);
inline bool has_sampler(const exec::Binding& binding) {
  return binding.kind == exec::ResourceKind::kSampler ||
         binding.kind == exec::ResourceKind::kCombinedImageSampler;
}
// Do what the sampler cannot, in this order.
passes::Lowered lower_sampling(ir::Builder& b, const ir::Operation& operation,
                               const ir::Shader& shader);
passes::Lowered normalise_cube_directions(ir::Builder& b, const ir::Operation& operation);

// Whether one Align16 instruction does it for a whole vector.
bool stays_vec4(ir::Op op);
// These leave the arithmetic that lowered.h lists, given the shared lowerings between them.
passes::Lowered lower_other_reductions(ir::Builder& b, const ir::Operation& operation,
                                       uint32_t lanes, Generation generation);
passes::Lowered lower_lerp_and_pow(ir::Builder& b, const ir::Operation& operation,
                                   Generation generation);
passes::Lowered lower_other_halves(ir::Builder& b, const ir::Operation& operation,
                                   Generation generation);
passes::Lowered lower_wide_division(ir::Builder& b, const ir::Operation& operation);
passes::Lowered lower_wide_products(ir::Builder& b, const ir::Operation& operation);
passes::Lowered lower_quotients(ir::Builder& b, const ir::Operation& operation,
                                passes::Quotients quotients);

// A thread belongs to one draw, and a fragment thread to one primitive.
bool is_same_in_thread(const ir::Shader& shader, const ir::Instr& instr);
// The declared format of a storage image, if typed messages cannot read it; otherwise null.
const exec::FormatInfo* unreadable_format(const exec::Binding& binding, Generation generation);

}  // namespace kiln::intel
