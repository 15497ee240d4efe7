// What the Intel passes hand to instruction selection. All that can be said in the IR is done by
// passes, where the interpreter checks it; selection keeps what needs machine instructions.
//
// There is one function, with structured control flow, no dead code and no variable accesses. It
// suits any SIMD width, unless Lowered::subgroup_size names the one that it must have.
//
// Types. Params and results are scalars. A narrow scalar's register may hold anything above it.
// Vectors are only built (vector), taken apart (swizzle to a scalar), repacked, or moved to and
// from memory, images and I/O. An i64 is only a constant, a param or result, a repack, an iadd or
// isub, an address, the data of an atomic, or a bitcast to or from f64. On Gen12 an f64 is only a
// constant, a param or result, or such a bitcast.
//
// Haswell has no i64 or f64, and of f16 only conversions. No reduce or least level is left. Every
// exit is as single_level_exits leaves it. In vec4 form, params, results, swizzles and the
// operations for which stays_vec4 holds may be vectors of up to four words or booleans, and loose
// uniforms are read by load_slot.
//
// Arithmetic. Any of it may also have constants or undef as operands.
//   i32           all of it: high products, division and remainder too, but never by a constant
//   i8 i16        iadd isub imul iand ior ixor inot
//   bool          iand ior ixor inot
//   f32           fadd fsub fmul ffma fneg fabs fmin fmax floor ceil trunc round_even, all
//                 comparisons, sqrt rsqrt exp2 log2 sin cos, and fdiv whose first operand is 1;
//                 before Gen12 also pow, and flerp that is not exact
//   f16 f64       fadd fsub fmul ffma fneg fabs fmin fmax, and all comparisons
//   select        of any scalar narrower than 64 bits
//   conversions   uresize and sresize among i8, i16 and i32; fresize between f32 and f16 or f64;
//                 utof stof ftou ftos between i32 and f32 or f64; bitcast of scalars
//   repack        i32x2 to and from i64; a word to and from a vector of narrow numbers
// Products and sums are already fused. Modifiers, saturation, x - floor(x), and fusing comparisons
// with their uses are selection's.
//
// Memory. A load or store moves an i8, an i16, or one to four i32 or f32, and is aligned to its
// component. In scratch it moves whole words, and crosses no multiple of 16 bytes. Any space but
// kGeneric may occur, and a constant part of an offset is the last operand of an iadd. A kernel
// reads kPush only at constant offsets. Atomics are on i32, or outside kShared on i64. Robust
// access is left to the bounds of surfaces. A handle is the same in all active lanes. It is a
// `resource`, whose index may be computed, or else a choice among those: then it is an entry of a
// table, and not of a combined image and sampler. Keeping helpers from writing is selection's.
//
// Images. No access is sparse or 64-bit, or has a projector. A sample may have a constant offset
// from -8 to 7, and a gather any offset; nothing else has one. A gather has no level or bias. A
// sample has a level or gradients, except in a fragment or compute shader. With a least level it
// has no level, and not both a reference and a bias or gradients; nor both gradients and anything
// that needs a header. A cube has no gradients, and its direction's largest component is 1 or -1. A
// size may have a level. A kRect image has an unnormalised sampler. Atomics are on i32. Typed
// messages can read every declared format.
//
// Across lanes. any_lane, ballot and barrier; first_lane, shuffle and reduce (but by imul) of an
// i32 or f32; derive of an f32. first_lane and derive may occur at any width.
//
// Inputs and outputs. The variables are as declared, and place_of says where an access is. It moves
// one to four i32 or f32 within one slot. A 16-bit float is an f32 here, and any other narrow
// number is a word. The vertex and offset operands are constant, and the offset zero, except in the
// inputs of tessellation and geometry shaders and the outputs of a control shader. An offset counts
// slots, and is zero for a built-in. interpolate_io is at the centroid, or else has a
// zero offset, and so is at the centre whatever the variable says.
//   vertex, evaluation, fragment   Each word is stored at most once, in the function's own scope,
//                                  after all other effects.
//   control                        Loads and stores are anywhere, also of outputs. Lanes past the
//                                  last output vertex have already been kept from running.
//   geometry                       A vertex's stores are consecutive in one arm, and their vertex
//                                  operand is its number, which is under the limit. kStrip is a
//                                  word of the control data, which the vertex operand numbers: see
//                                  control_data_of. The last effect, in the function's own
//                                  scope, stores kEmittedVertices. No emit or end is left.
// There is demote, which makes a helper, and no terminate or is_helper. Lowered::per_sample says
// whether a fragment shader runs for each sample.
//
// System values. Those for which comes_from_driver holds are always pushed. The others are:
//   any          lane
//   compute      local_id workgroup_id
//   vertex       vertex_index instance_id base_vertex base_instance draw_index
//   control      invocation_id primitive_id
//   evaluation   tess_coord primitive_id
//   geometry     invocation_id primitive_id
//   fragment     frag_coord (of the pixel's centre, with 1/w) front_facing point_coord sample_id
//                sample_mask primitive_id helper_invocation (as at launch)

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/exec/image.h"
#include "compiler_core/ir/shader.h"
#include "compiler_core/targets/attachments.h"
#include "compiler_core/targets/intel/abi.h"

namespace kiln::intel {

// The device, and the pipeline state that code depends on.
struct Machine {
  Generation generation = Generation::kGen12;
  // 8, 16 or 32 for the stages that have a choice; 0 leaves it to the compiler.
  uint32_t simd_width = 0;
  uint32_t max_registers = 128;
  bool optimises = true;
  bool robust = false;
  uint32_t samples = 1;
  bool alpha_to_coverage = false;
  bool rounded_division = false;
  bool packed_uniforms = false;
  // Of the patch that a tessellation shader reads; 0 if the driver supplies it.
  uint32_t patch_vertices = 0;
  // What a control shader's levels are for, if it does not say so itself; kNone if the driver will.
  exec::Primitive patch_domain = exec::Primitive::kNone;
  gpu::Attachments attachments;
};

// Where a load_io, store_io or interpolate_io begins, before its operands are added.
struct IoPlace {
  const ir::Variable& variable;
  exec::Slot slot;
  uint32_t word = 0;
};
IoPlace place_of(const ir::Shader& shader, ir::IoAccess access);

// The fewest lanes with which a workgroup fits the threads that it may have.
uint32_t least_width(const exec::Launch& launch, Generation generation);

// Of a lowered geometry shader.
ControlData control_data_of(const ir::Shader& shader);

// Whether a storage image that a lowered shader reads must be fetched by the sampler. The shader
// then does not write it.
bool reads_by_sampler(const exec::Binding& binding, Generation generation);

// Whether a system value is the same for a whole launch, and known to the driver.
bool comes_from_driver(exec::Builtin builtin);

}  // namespace kiln::intel
