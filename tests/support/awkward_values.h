// Operands that lean towards the values at which arithmetic goes wrong.

#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "compiler_core/ir/evaluate.h"

namespace kiln::test {

// Zero-extended bits, chosen by 64 random ones. A NaN is always the same quiet one.
inline uint64_t awkward_bits(ir::Scalar scalar, uint64_t random) {
  const uint64_t choice = random >> 8U;
  const uint64_t top = ir::sign_bit(scalar);
  if (ir::is_float(scalar)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr auto kEdges =
        std::to_array<double>({0, -0.0, 1, -1, 0.5, 2, 2.5, kInfinity, -kInfinity, NAN});
    switch (random % 8) {
      case 0:
      case 1: return ir::encode_float(scalar, kEdges[choice % kEdges.size()]);
      case 2: return ir::encode_float(scalar, ir::decode_float(scalar, std::rotr(random, 8)));
      default: return ir::encode_float(scalar, (static_cast<double>(choice % 4001) - 2000) / 120);
    }
  }
  const std::array<uint64_t, 8> edges = {0,       1, ~uint64_t{0},        top,
                                         top - 1, 2, ir::bits_of(scalar), ir::bits_of(scalar) - 1};
  const std::array<uint64_t, 4> kinds = {edges[choice % edges.size()], choice % 19 - 3,
                                         uint64_t{1} << choice % ir::bits_of(scalar),
                                         std::rotr(random, 8)};
  return kinds[random % kinds.size()] & ir::mask_of(scalar);
}

}  // namespace kiln::test
