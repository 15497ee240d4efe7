// The types of values, and of the variables that hold them.

#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "compiler_core/exec/interface.h"

namespace kiln::ir {

using exec::Scalar;

constexpr uint32_t bits_of(Scalar scalar) {
  constexpr std::array<uint8_t, 10> kBits = {0, 1, 8, 16, 32, 64, 16, 32, 64, 0};
  return kBits[index_of(scalar)];
}
constexpr bool is_int(Scalar scalar) { return scalar >= Scalar::kI8 && scalar <= Scalar::kI64; }
constexpr bool is_float(Scalar scalar) { return scalar >= Scalar::kF16 && scalar <= Scalar::kF64; }

constexpr Scalar int_of(uint32_t bits) {
  if (bits >= 32) return bits == 32 ? Scalar::kI32 : Scalar::kI64;
  return bits == 8 ? Scalar::kI8 : Scalar::kI16;
}
constexpr Scalar float_of(uint32_t bits) {
  if (bits >= 32) return bits == 32 ? Scalar::kF32 : Scalar::kF64;
  return Scalar::kF16;
}

// All ones, in the width of a scalar.
constexpr uint64_t mask_of(Scalar scalar) {
  return bits_of(scalar) == 64 ? ~uint64_t{0} : (uint64_t{1} << bits_of(scalar)) - 1;
}

inline constexpr uint32_t kMaxComponents = 16;

// A scalar, or a vector of up to 16 of them.
class Type {
 public:
  constexpr Type() = default;
  constexpr Type(Scalar scalar, size_t components = 1)
      : packed_(static_cast<uint8_t>(index_of(scalar) | (components - 1) << 4)) {}

  constexpr Scalar scalar() const { return static_cast<Scalar>(packed_ & 15U); }
  constexpr uint32_t components() const { return (packed_ >> 4U) + 1; }
  constexpr bool is_vector() const { return components() > 1; }
  // Of one component.
  constexpr uint32_t bits() const { return bits_of(scalar()); }
  constexpr uint32_t bytes() const { return bits() / 8 * components(); }

  constexpr Type element() const { return scalar(); }
  constexpr Type with(Scalar other) const { return {other, components()}; }
  constexpr Type widened(size_t count) const { return {scalar(), count}; }

  constexpr bool operator==(const Type&) const = default;

 private:
  uint8_t packed_ = 0;
};

inline constexpr Type kVoid = Scalar::kVoid;
inline constexpr Type kBool = Scalar::kBool;
inline constexpr Type kI8 = Scalar::kI8;
inline constexpr Type kI16 = Scalar::kI16;
inline constexpr Type kI32 = Scalar::kI32;
inline constexpr Type kI64 = Scalar::kI64;
inline constexpr Type kF16 = Scalar::kF16;
inline constexpr Type kF32 = Scalar::kF32;
inline constexpr Type kF64 = Scalar::kF64;
inline constexpr Type kRef = Scalar::kRef;

// "f32", "i16x2".
std::string name_of(Type type);

enum class ShapeId : uint32_t {};

// The type of a variable or of a part of one. A matrix is an array of its columns.
struct Shape {
  // Void for an array or a struct.
  Type value;
  // Nonzero for an array.
  uint32_t length = 0;
  // An array's element, or a struct's members.
  std::vector<ShapeId> parts;

  bool is_value() const { return value != kVoid; }
  bool is_array() const { return length != 0; }
  // A vector's parts are its components.
  uint32_t part_count() const {
    if (is_value()) return value.components();
    return is_array() ? length : static_cast<uint32_t>(parts.size());
  }
  auto key() const { return std::tuple(value.scalar(), value.components(), length, parts); }
};

}  // namespace kiln::ir
