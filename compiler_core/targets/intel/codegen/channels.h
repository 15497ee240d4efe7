// Terms in vec4 form, where a register holds four channels for each of two vertices.
//
// A scalar's register has the same word in all four, so code that knows nothing of vectors works
// on it as on eight lanes. Any other term is swizzled: a vector, or one channel of a register.

#pragma once

#include <cstdint>

#include "compiler_core/targets/intel/codegen/ops.h"

namespace kiln::intel::codegen {

inline constexpr unsigned kChannels = 4;

// Two bits for each channel, as in Operand.
constexpr uint8_t repeating(unsigned channel) { return channel * 0b01'01'01'01; }
constexpr unsigned picked_by(uint8_t order, unsigned channel) {
  return order >> (2 * channel) & 3U;
}

// Of a lane value, or of four uniform words that start at a multiple of 16 bytes.
inline Term swizzled(const Term& term, uint8_t order = Operand::kInOrder) {
  View view = view_of(term);
  view.is_swizzled = true;
  view.swizzle = order;
  return viewed(term, view);
}
// A result that is written only in some channels.
inline Term masked(const Term& result, unsigned channels) { return swizzled(result, channels); }

inline bool is_vector(const Term& term) {
  const View view = view_of(term);
  return view.is_swizzled && view.swizzle != repeating(picked_by(view.swizzle, 0));
}

// What a term gives in one channel, with its modifiers.
inline Term channel_of(const Term& term, unsigned channel) {
  View view = view_of(term);
  if (!view.is_swizzled) return term;
  const unsigned picked = picked_by(view.swizzle, channel);
  if (term.is_in_lanes()) return swizzled(term, repeating(picked));
  view.is_swizzled = false;
  view.swizzle = 0;
  if (term.is_shared) return viewed(term.part(picked), view);
  PayloadPlace place = payload_place(term);
  place.byte += picked * kWordBytes;
  return viewed(payload(view.type, place), view);
}

// Channel i of the result is the term's channel that `order` picks for i.
inline Term reordered(const Term& term, uint8_t order) {
  if (!is_vector(term)) return term;
  uint8_t composed = 0;
  for (unsigned i = 0; i < kChannels; ++i)
    composed |= picked_by(view_of(term).swizzle, picked_by(order, i)) << (2 * i);
  const Term result = swizzled(term, composed);
  return is_vector(result) ? result : channel_of(result, 0);
}

}  // namespace kiln::intel::codegen
