// The passes that any target may use. Each is in the file of its name, and returns whether it
// changed the shader. All but inline_calls need a shader whose calls have been inlined.

#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "compiler_core/ir/shader.h"

namespace kiln::passes {

using ir::Shader;

// Leaves only the entry point.
bool inline_calls(Shader& shader);

// Variables.

// Gives each output a local stand-in, which is written out at the end or when a vertex is emitted.
bool shadow_outputs(Shader& shader);
// Turns copy_var into loads and stores.
bool expand_copies(Shader& shader);
// Splits local structs and arrays into their parts, as deep as their indices are constant.
bool split_variables(Shader& shader);
// Turns local scalars and vectors into SSA values.
bool promote_variables(Shader& shader);
// Moves local arrays that only ever hold constants to the shader's constant data.
bool extract_constant_tables(Shader& shader);

struct IndirectOptions {
  // Local variables that are larger keep their indices.
  uint32_t max_bytes = 0;
  // So do those for which scratch memory takes fewer instructions.
  bool only_where_cheaper = false;
  // Inputs lose their indices too.
  bool expands_inputs = false;
};
// Turns a computed index into a choice among constant ones: for small local variables, and for
// components of any vector or compact array.
bool expand_indirect_refs(Shader& shader, IndirectOptions options);

struct ScratchOptions {
  // Of each variable, and of the whole: 4, 8 or 16 bytes.
  uint32_t alignment = 4;
  // The machine's scratch memory does not start as zero.
  bool clears = false;
};
// Moves all local variables to scratch memory, a component to a word (or two, for 64 bits).
bool lower_variables_to_scratch(Shader& shader, ScratchOptions options = {});
// Removes local variables that are never read, and unread inputs that have no location yet.
bool remove_dead_variables(Shader& shader);

// A kernel's pointers.

// Makes the base of each access the root that its pointer advanced from.
bool split_pointers(Shader& shader);
// Turns private objects whose addresses are only the bases of accesses into local variables.
bool type_objects(Shader& shader);
// Leaves no area, object, advance or generic access. Best after split_pointers.
bool lower_pointers(Shader& shader);

// Inputs, outputs and loose uniforms.

struct IoOptions {
  ir::Mode mode;
  ir::IoLayout layout;
};
// Gives a mode's variables consecutive driver locations, those with only constant indices first.
bool assign_locations(Shader& shader, IoOptions options);
// Assigns locations, then turns the mode's variable accesses into load_io and its relatives.
// Needs expand_copies and expand_indirect_refs.
bool lower_io(Shader& shader, IoOptions options);
// The same for inputs and outputs together, in one sweep.
bool lower_stage_io(Shader& shader, ir::IoLayout layout);

// Redeclares inputs and outputs, each as 16- or 32-bit components from the first word of one slot.
// Inputs keep only what is read, and each output is stored once. Needs lower_io in slots with no
// computed offsets, no other accesses of variables, and all stores at the end: see shadow_outputs.
bool split_io_into_slots(Shader& shader);

enum class UniformLoads : uint8_t { kByByte, kBySlot };
// Makes lowered loose uniforms into uniform buffer 0, and moves the other uniform buffers up by
// one.
bool lower_uniforms_to_buffer(Shader& shader, UniformLoads loads);

// Doubles.

// What the machine has. kBasic is sums, products, ffma, fneg, fabs, fmin, fmax, comparisons, and
// conversions with f32 and with integers of up to 32 bits.
enum class Doubles : uint8_t { kNone, kBasic };

// Replaces all other arithmetic on doubles, and selects of them, with straight code that gives
// IEEE 754's results: operations on i32, i64 iadd and isub, and f32 estimates of reciprocals.
// Conversions to integers saturate. Needs scalarise, and no flerp or reduce of doubles.
bool lower_doubles(Shader& shader, Doubles native);

// Optimisation.

bool remove_dead_code(Shader& shader);
// The function with only its other effects, and what they need.
ir::Function without_effects(const ir::Function& function,
                             absl::FunctionRef<bool(ir::Value)> is_dropped);

struct ScalariseOptions {
  // If given, the operations that stay on pairs of 16-bit components. Params and results do too.
  bool (*keeps_pairs)(ir::Op) = nullptr;
  // Likewise, those that stay on vectors of up to four words or booleans.
  bool (*keeps_vec4)(ir::Op) = nullptr;
};
// Splits vector arithmetic, params and results into scalars.
bool scalarise(Shader& shader, ScalariseOptions options = {});
// Turns (v s) t into v (s t), for a vector and scalars, where that need not be exact.
bool gather_scalar_factors(Shader& shader);
// Turns sums of products that need not be exact into ffma. Best with no dead code.
bool fuse_multiply_add(Shader& shader);
// Turns (A B) v into A (B v) where that is shorter and need not be exact. Needs scalarise and no
// dead code, and leaves some.
bool regroup_matrix_products(Shader& shader);
// Computes in 32 bits those 64-bit scalars of which only the low half is used.
bool narrow_integers(Shader& shader);
// Replaces a condition by a constant wherever an if has settled it.
bool propagate_conditions(Shader& shader);
// Turns `if c { leave } rest` into `if c { } else { rest }`.
bool nest_early_exits(Shader& shader);

struct FlattenOptions {
  // The most that both arms together may cost, in additions.
  uint32_t max_cost = 0;
};
// If-conversion: runs both arms of a harmless if, and selects its results.
bool flatten_ifs(Shader& shader, FlattenOptions options);

struct UnrollOptions {
  // The most that an unrolled loop may cost, in additions.
  uint32_t max_cost = 0;
  // The same, for a loop whose unrolling makes an index into a variable or table constant.
  uint32_t max_cost_if_indexing = 0;
};
// Unrolls innermost loops that have a constant trip count.
bool unroll_loops(Shader& shader, UnrollOptions options);
// Moves what a loop does not change to before it.
bool hoist_invariants(Shader& shader);
// Moves values into the one arm that uses them.
bool sink_values(Shader& shader);
// Has one lane make an atomic for all, where a buffer's address is uniform. Helper invocations must
// already be kept away from atomics.
bool combine_atomics(Shader& shader);

struct ForwardOptions {
  // A store to a buffer may be out of range and dropped, so a later load cannot take its value.
  bool robust = false;
};
// Replaces loads by the value last loaded from or stored to the same place, or by constant data.
bool forward_memory(Shader& shader, ForwardOptions options);

struct MergeOptions {
  // No access of uniforms or push constants comes to cross a multiple of 16 bytes.
  bool keeps_uniform_slots = false;
};
// Joins neighbouring accesses of words into ones of up to 16 bytes, and trims loads to what is
// read. In scratch, none crosses a multiple of 16. Needs split_memory_accesses; best with no dead
// code.
bool merge_memory_accesses(Shader& shader, MergeOptions options = {});

// Leaving structured divergence.

// Whether the machine gives all lanes of a subgroup the same input or system value.
using UniformTest = bool (*)(const Shader& shader, const ir::Instr& instr);
// Puts an access whose descriptors differ between lanes in a loop over them.
bool lower_divergent_handles(Shader& shader, UniformTest is_uniform = nullptr);
// Turns terminate into demote, and is_helper into a system value and a local variable.
bool demote_terminations(Shader& shader);
// Leaves only exits from the end of a scope's own arm, and those that leave or repeat the innermost
// loop. Leaves local variables for promote_variables, after which it may find more to do.
bool single_level_exits(Shader& shader);
// Makes all control flow uniform, with explicit masks of the active lanes. Needs scalarise, and a
// shader with no terminate. Leaves local variables for promote_variables.
bool lower_to_masks(Shader& shader);

// For back ends whose registers hold four channels.

// Multiplies by the rows of a matrix, where its columns would have to be gathered from those. Best
// after merge_memory_accesses. Leaves dead code.
bool untranspose_products(Shader& shader);
// After a vector is built, later instructions read its sources out of it.
bool read_sources_from_vectors(Shader& shader);
// Builds vectors by masked writes, one for each source register.
bool lower_vectors_to_write_masks(Shader& shader);

}  // namespace kiln::passes
