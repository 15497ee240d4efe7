// The figures of Valhall code, and what Bifrost shares of them.

#pragma once

#include <cstdint>
#include <span>

#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali {

enum class Architecture : uint8_t {
  kV9 = 9,    // Mali-G57.
  kV10 = 10,  // Mali-G610.
};

using gpu::Figures;

Figures measure(std::span<const Instruction> program, Architecture architecture);

// A mask of the registers that the instruction reads or writes.
inline uint64_t registers_named(const Instruction& instruction) {
  return registers_read(instruction) | registers_written(instruction);
}

// With only these registers, r0 to r15 and r48 to r63, a core runs twice as many threads.
inline constexpr uint64_t kFullOccupancyRegisters = 0xFFFF'0000'0000'FFFF;

// Sets the registers and the occupancy, from a mask of the registers that the code names.
void count_registers(uint64_t named, Figures& figures);

}  // namespace kiln::mali
