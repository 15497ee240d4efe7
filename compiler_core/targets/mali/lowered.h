// What the Mali passes hand to instruction selection. All that can be said in the IR is done by
// passes, where the interpreter checks it; selection keeps what needs machine instructions.
//
// There is one function, with structured control flow, no dead code and no variable accesses.
//
// Types. Params and results are scalars or 16-bit pairs. A narrow scalar's
// register may hold anything above it. Other vectors are only built (vector), taken apart (swizzle
// to a scalar or a 16-bit pair), or moved to and from memory, images and I/O. An i64 is only a
// constant, a param or result, a repack, an iadd or isub, an address, or the data of an atomic.
// There is no f64.
//
// Arithmetic. Any of it may also have constants or undef as operands.
//   i32           iadd isub imul iabs umin umax smin smax iand ior ixor inot shl ushr sshr
//                 bit_count bit_reverse find_msb, and all comparisons
//   i8 i16 i16x2  iadd isub imul iand ior ixor inot
//   bool          iand ior ixor inot
//   f32           fadd fsub fmul ffma fneg fabs fmin fmax floor ceil trunc round_even, all
//                 comparisons, rsqrt exp2 log2 sin cos, and fdiv whose first operand is 1
//   f16 f16x2     fadd fsub fmul ffma fneg fabs fmin fmax
//   select        of any scalar but i64
//   conversions   uresize and sresize among i8, i16 and i32; fresize between f16 and f32; utof stof
//                 ftou ftos between i32 and f32; bitcast of scalars and 16-bit pairs
//   repack        i32x2 to and from i64; a word to and from a vector of narrow numbers
// Products and sums are already fused. Modifiers, clamps, and fusing shifts and comparisons with
// their uses are selection's.
//
// Memory. A load or store moves an i8, an i16, or one to four i32 or f32, and is aligned to its
// component. In scratch it crosses no multiple of 16 bytes. Any space but kGeneric may occur, and
// a constant part of an offset is the last operand of an iadd. Atomics are on i32, or on Valhall
// i64. Robust access is already done, with buffer_size. A handle is always a `resource`, whose
// index may be computed, but is the same in all active lanes. Helper invocations are left to the
// hardware, which drops their writes.
//
// Images. No access is sparse or 64-bit, or has a projector or gradients. Only a
// sample or a gather has an offset. A size has no level, and is that of level 0. A sample has a
// level unless quads exist. Atomics are on i32. A kRect image has an unnormalised sampler. Layers,
// cube faces, the order of a gather's texels and reading descriptors are selection's.
//
// Across lanes. ballot, shuffle of a 32-bit scalar, and barrier.
//
// Inputs and outputs. Each variable is 16- or 32-bit components, from the first word of one slot;
// variable_at finds it. One that has `medium_precision` was declared as f32 and is f16 here.
// load_io and interpolate_io read the first components of theirs, with zero as vertex and offset.
// Each output has one store_io, of all of it, after all else, and in this order:
//   vertex     position (already in the window, with 1/w), point size (f16), layer, the others
//   fragment   sample mask, depth, stencil, colours by location, the second colour
// An input with Builtin::kAttachment is that colour attachment's pixel in the tile buffer.
// A noperspective varying is passed multiplied by w, and is interpolated like any other.
// There is demote, which makes a helper, and no terminate or is_helper.
//
// System values. Those for which comes_from_driver holds are always pushed. The others are:
//   any        lane
//   compute    local_id workgroup_id global_id
//   vertex     vertex_index instance_id, and on Valhall draw_index
//   fragment   frag_coord front_facing point_coord sample_id sample_mask primitive_id

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler_core/exec/image.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/attachments.h"
#include "compiler_core/targets/mali/abi.h"

namespace kiln::mali {

// An input attachment that is one of the subpass's own colour attachments.
struct TileInput {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t attachment = 0;
};

// The device, and the pipeline state that code depends on.
struct Machine {
  // As in Executable.
  uint32_t architecture = 10;
  uint32_t max_registers = 64;
  bool optimises = true;
  bool robust = false;
  uint32_t samples = 1;
  bool rounded_division = false;
  bool packed_uniforms = false;
  gpu::Attachments attachments;
  std::vector<TileInput> tile_inputs;
  bool draws_points = false;
  bool transform_feedback = false;
  // A bit for each location that the fragment shader interpolates with no perspective.
  uint32_t linear_varyings = 0;

  Family family() const { return family_of(architecture); }
  bool is_bifrost() const { return family() == Family::kBifrost; }
  uint32_t lanes() const { return warp_lanes(family()); }
};

struct Part {
  ProgramKind kind = ProgramKind::kMain;
  ir::Function function;
};
// The programs of a lowered shader, which share its declarations. See ProgramKind.
std::vector<Part> split_programs(const ir::Shader& shader, Family family);

// Whether a system value is the same for a whole launch, and known to the driver.
bool comes_from_driver(exec::Builtin builtin, Family family);

// Words that choose_uniforms leaves free, for selection's literals and addresses.
inline constexpr uint32_t kSpareUniformWords = 32;

// The fast-access uniforms of one program.
struct Uniforms {
  std::vector<UniformWord> words;
  // For a pushed load or system value, the place in `words` of each component. Those that nothing
  // reads have any place. A narrow load is not pushed.
  ir::ValueMap<std::optional<std::array<uint8_t, 4>>> places;
};
// Pushes the system values that come from the driver, and then as many loads from fixed places in
// the push constants and uniform buffers as fit. The other loads stay loads.
Uniforms choose_uniforms(const ir::Function& function, std::span<const Placement> placements,
                         Family family);

}  // namespace kiln::mali
