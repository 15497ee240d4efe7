// Where a vector's components come from, for back ends whose registers hold four channels.

#pragma once

#include <algorithm>

#include "compiler_core/ir/function.h"

namespace kiln::passes {

// Whether one such register holds it.
constexpr bool fits_vec4(ir::Type type) {
  return type.components() <= 4 && (type.bits() == 32 || type.scalar() == ir::Scalar::kBool);
}

struct Channel {
  ir::Value source;
  uint32_t component;

  auto operator<=>(const Channel&) const = default;
};

// Looks through a swizzle, which such a back end gets for nothing.
inline Channel channel_of(const ir::Function& function, ir::Value value, uint32_t component = 0) {
  if (function.op(value) != ir::Op::kSwizzle) return {value, component};
  return {function.operand(value, 0), function[value].as<ir::Swizzle>()[component]};
}

// The scalar that a vector repeats, or else the value itself.
inline ir::Value repeated_by(const ir::Function& function, ir::Value value) {
  const auto operands = function.operands(value);
  const bool repeats = function.op(value) == ir::Op::kVector &&
                       std::ranges::count(operands, operands[0]) == std::ssize(operands);
  return repeats ? operands[0] : value;
}

}  // namespace kiln::passes
