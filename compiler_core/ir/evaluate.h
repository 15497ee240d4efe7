// What ALU operations compute. Folding and the interpreter both ask here, and get the same bits on
// every host.

#pragma once

#include <array>
#include <cstdint>

#include "compiler_core/ir/op.h"
#include "compiler_core/ir/type.h"

namespace kiln::ir {

// One component, as zero-extended bits. `from` is the scalar of the first operand.
uint64_t evaluate(Op op, Scalar to, Scalar from, const std::array<uint64_t, 3>& operands);

// The value that leaves others unchanged under an operation that a Reduction may name.
uint64_t identity_of(Op op, Scalar scalar);

double decode_float(Scalar scalar, uint64_t bits);
// Rounds to nearest even. All NaNs become one.
uint64_t encode_float(Scalar scalar, double value);

constexpr int64_t sign_extend(Scalar scalar, uint64_t bits) {
  const uint32_t spare = (64 - bits_of(scalar)) % 64;
  return static_cast<int64_t>(bits << spare) >> spare;
}

constexpr uint64_t sign_bit(Scalar scalar) { return mask_of(scalar) ^ (mask_of(scalar) >> 1U); }

}  // namespace kiln::ir
