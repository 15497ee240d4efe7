// What a GPU's program costs, estimated from its instructions alone. Each counts once, whatever the
// branches and loops do.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler_core/support/reflect.h"

namespace kiln::gpu {

// The first three do arithmetic. The others take messages, which finish later.
KILN_NAMED_ENUM(Unit, kFma, kCvt, kSfu, kLoadStore, kVarying, kTexture, kNone)
using PerUnit = std::array<double, index_of(Unit::kNone)>;

struct Figures {
  unsigned instructions = 0;
  // How many different ones the code names.
  unsigned registers = 0;
  // The share of a core's threads that can run.
  double occupancy = 1;
  // For one invocation on one core.
  PerUnit unit_cycles{};

  double cycles(Unit unit) const { return unit_cycles.at(index_of(unit)); }
  void add_cycles(Unit unit, double more) { unit_cycles.at(index_of(unit)) += more; }
  Unit limiting_unit() const {
    return static_cast<Unit>(std::ranges::max_element(unit_cycles) - unit_cycles.begin());
  }
};

// With what only the compiler can tell.
struct Costs {
  Figures figures;
  uint32_t spills = 0;
  uint32_t reloads = 0;
  uint32_t code_bytes = 0;
  uint32_t lanes = 0;
};

}  // namespace kiln::gpu
