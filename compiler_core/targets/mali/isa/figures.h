// What a program costs, estimated from its instructions alone. Each counts once, whatever the
// branches and loops do.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali {

enum class Architecture : uint8_t {
  kV9 = 9,    // Mali-G57.
  kV10 = 10,  // Mali-G610.
};

inline constexpr std::array kCountedUnits = {Unit::kFma,       Unit::kCvt,     Unit::kSfu,
                                             Unit::kLoadStore, Unit::kVarying, Unit::kTexture};

struct Figures {
  unsigned instructions = 0;
  unsigned registers = 0;  // How many different ones the code names.
  // The share of a core's threads that can run: a half if the code needs all 64 registers.
  double occupancy = 1;
  std::array<double, kCountedUnits.size()> unit_cycles{};  // For one thread on one core.
  Unit limiting_unit = Unit::kFma;

  double cycles(Unit unit) const { return unit_cycles.at(static_cast<size_t>(unit)); }
  void add_cycles(Unit unit, double more) { unit_cycles.at(static_cast<size_t>(unit)) += more; }
  // Works out the rest, from the cycles and a mask of the registers that the code names.
  void finish(uint64_t named);
};

Figures measure(std::span<const Instruction> program, Architecture architecture);

// A mask of the registers that the instruction reads or writes.
inline uint64_t registers_named(const Instruction& instruction) {
  return registers_read(instruction) | registers_written(instruction);
}

// With only these registers, r0 to r15 and r48 to r63, a core runs twice as many threads.
inline constexpr uint64_t kFullOccupancyRegisters = 0xFFFF'0000'0000'FFFF;

// "fma", "cvt", "sfu", "load_store", "varying" or "texture".
std::string_view name(Unit unit);

}  // namespace kiln::mali
