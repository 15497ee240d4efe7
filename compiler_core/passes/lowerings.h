// Lowerings of single operations. ir::lower_operations runs any list of them in one sweep.

#pragma once

#include <optional>

#include "compiler_core/ir/builder.h"
#include "compiler_core/support/stage.h"

namespace kiln::passes {

using Lowered = std::optional<ir::Value>;

// A lowering that takes options, with those given.
ir::Lowering with_option(auto lowering, auto... options) {
  return [=](ir::Builder& b, const ir::Operation& operation) {
    return lowering(b, operation, options...);
  };
}

// flerp, as products and sums.
Lowered lower_lerp(ir::Builder& b, const ir::Operation& operation);
// flerp, as two fused operations where it need not be exact.
Lowered lower_lerp_fused(ir::Builder& b, const ir::Operation& operation);
// Atomics on floats, as those on integers: arithmetic is a loop around a compare-and-exchange.
Lowered lower_float_atomics(ir::Builder& b, const ir::Operation& operation);
// Atomic arithmetic on 16-bit floats, likewise.
Lowered lower_half_atomics(ir::Builder& b, const ir::Operation& operation);
// 16-bit float arithmetic, in 32 bits.
Lowered lower_halves(ir::Builder& b, const ir::Operation& operation);
// 32-bit pow, exp2, log2, sin and cos, as polynomials.
Lowered lower_transcendentals(ir::Builder& b, const ir::Operation& operation);
// Scratch accesses that are narrower or less aligned than a word, as accesses of whole words.
Lowered lower_narrow_scratch(ir::Builder& b, const ir::Operation& operation);
// derive, as a difference between lanes of a quad.
Lowered lower_derivatives(ir::Builder& b, const ir::Operation& operation);
// reduce, as shuffles. For masked functions.
Lowered lower_reductions(ir::Builder& b, const ir::Operation& operation, uint32_t lanes);

// The rest are for GPUs, and need scalarise.

// Division and remainder by a constant, as a product. For 32 and 64 bits.
Lowered lower_constant_division(ir::Builder& b, const ir::Operation& operation);
// Any other, with a float reciprocal or a loop.
Lowered lower_integer_division(ir::Builder& b, const ir::Operation& operation);
// umul_high and smul_high, as products of halves. For 32 and 64 bits.
Lowered lower_high_products(ir::Builder& b, const ir::Operation& operation);
// find_lsb, as find_msb.
Lowered lower_find_lsb(ir::Builder& b, const ir::Operation& operation);
// Whether the low bits of an integer operation's result follow from those of its operands.
bool ignores_upper_bits(ir::Op op);
// The other 8- and 16-bit integer arithmetic, in 32 bits.
Lowered widen_narrow_integers(ir::Builder& b, const ir::Operation& operation);
// 64-bit integer arithmetic but iadd and isub, on words. Division, high products and conversions
// with halves must be gone; those with doubles stay.
Lowered lower_int64(ir::Builder& b, const ir::Operation& operation);

// How close exact divisions and square roots come: within Vulkan's bounds, within OpenCL's (after
// opencl::scale_division), or to the nearest float.
enum class Quotients : uint8_t { kApproximate, kRefined, kRounded };
constexpr Quotients quotients_for(Stage stage, bool is_rounded) {
  if (is_rounded) return Quotients::kRounded;
  return stage == Stage::kKernel ? Quotients::kRefined : Quotients::kApproximate;
}
// 32-bit fdiv and sqrt, with reciprocals and rsqrt.
Lowered lower_float_division(ir::Builder& b, const ir::Operation& operation, Quotients quotients);
// pow, with exp2 and log2.
Lowered lower_pow(ir::Builder& b, const ir::Operation& operation);

// reduce, as a ballot and shuffles that read only active lanes.
Lowered lower_reductions_by_list(ir::Builder& b, const ir::Operation& operation, uint32_t lanes);
// any_lane and first_lane, with a ballot.
Lowered lower_votes(ir::Builder& b, const ir::Operation& operation);
// A shuffle or first_lane of any type, as those of 32 bits.
Lowered lower_shuffles_to_words(ir::Builder& b, const ir::Operation& operation);

struct ImageOptions {
  // Without them, an implicit level is 0.
  bool has_quads = true;
  bool has_gradients = false;
  bool has_sizes_at_levels = false;
};
// Projectors, the offsets of fetches, and what else the machine lacks. Every texel is resident.
Lowered lower_images(ir::Builder& b, const ir::Operation& operation, ImageOptions options);

// Leaves loads and stores of an aligned i8 or i16, or of up to four aligned words. In scratch, none
// crosses a multiple of 16 bytes.
Lowered split_memory_accesses(ir::Builder& b, const ir::Operation& operation);
// Robust access: a component outside its buffer reads as zero, and is not written.
Lowered guard_buffer_accesses(ir::Builder& b, const ir::Operation& operation);

// Pieces that the lowerings of several targets share.

// What a load, a store or an atomic moves.
ir::Type accessed_type(const ir::Builder& b, const ir::Operation& access);
// Sums, products, signs and bounds of floats, which a machine has in every width that it has at
// all.
bool is_basic_arithmetic(ir::Op op);
// Each component of a float vector, times an f32.
ir::Value scale_components(ir::Builder& b, ir::Value vector, ir::Value factor);
// The standard position of a sample, from a point that is `origin` across and down its pixel.
ir::Value build_sample_position(ir::Builder& b, ir::Value sample, uint32_t samples, double origin);

}  // namespace kiln::passes
