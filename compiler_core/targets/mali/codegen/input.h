// What an instruction reads, before registers are assigned and uniforms are laid out.

#pragma once

#include <absl/container/inlined_vector.h>

#include <bit>
#include <cstdint>
#include <optional>

#include "compiler_core/backend/machine.h"
#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali::codegen {

// A value in registers, or one of the FastKinds.
using backend::Operand;
using Words = absl::InlinedVector<Operand, 8>;

// The opaque operands, and what their bits are.
enum class FastKind : uint8_t {
  kLiteral,  // The word itself.
  kUniform,  // See Emitter::uniform.
  kSource,   // A Source whose place is settled, such as a special value.
};

inline Operand opaque(FastKind kind, uint32_t bits) {
  return Operand::opaque(bits, static_cast<uint16_t>(kind));
}
inline bool is(const Operand& operand, FastKind kind) {
  return !operand.is_value() && operand.tag() == static_cast<uint16_t>(kind);
}
inline Operand literal(uint32_t bits) { return opaque(FastKind::kLiteral, bits); }
inline Operand real(float number) { return literal(std::bit_cast<uint32_t>(number)); }
inline Operand settled(Source source) {
  return opaque(FastKind::kSource, std::bit_cast<uint32_t>(source));
}
// With the word after it.
inline Operand settled_pair(Source low) {
  Operand both = settled(low);
  both.size = 2;
  return both;
}
inline std::optional<uint32_t> literal_of(const Operand& operand) {
  return is(operand, FastKind::kLiteral) ? std::optional(operand.bits) : std::nullopt;
}
inline bool same_word(const Operand& a, const Operand& b) {
  return a.kind == b.kind && a.bits == b.bits && a.offset == b.offset;
}

// A literal's swizzle, if it has one, names its lowest lane.
struct Input {
  Input(Operand operand, Swizzle lanes = Swizzle::kNone) : word(operand), swizzle(lanes) {}

  Input negated() const {
    Input result = *this;
    result.neg = !neg;
    return result;
  }
  bool is_plain() const { return swizzle == Swizzle::kNone && !abs && !neg && !invert; }
  // Its swizzle and modifiers, on a source that has its place.
  Source at(Source place) const {
    place.swizzle = swizzle;
    place.abs = abs;
    place.neg = neg;
    place.invert = invert;
    return place;
  }

  Operand word;
  Swizzle swizzle;
  bool abs = false;
  bool neg = false;
  bool invert = false;
};
using Inputs = absl::InlinedVector<Input, kMaxSources>;

// The lane that starts at a byte of a word.
constexpr Swizzle byte_lane(unsigned byte) {
  return static_cast<Swizzle>(static_cast<unsigned>(Swizzle::kB0) + byte);
}
constexpr Swizzle half_lane(unsigned byte) { return byte == 0 ? Swizzle::kH0 : Swizzle::kH1; }

// The entry of the hardware's table, with a swizzle and a sign, that gives a literal input's value
// to this source of an instruction of this type.
std::optional<Source> table_constant(const Input& input, const SourceForm& form, Type type);

}  // namespace kiln::mali::codegen
