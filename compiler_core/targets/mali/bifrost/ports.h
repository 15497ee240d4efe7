// A tuple's 35 bits of registers. They name what it reads, and where the tuple before it writes;
// the first tuple's name where the last one writes.
//
// Ports 0 and 1 read, port 3 writes, and port 2 does either. So a tuple reads three registers only
// after one that writes no more than one.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "compiler_core/targets/mali/bifrost/program.h"

namespace kiln::mali::bifrost {

struct Ports {
  // By port. The second is above the first.
  std::array<std::optional<uint8_t>, 3> reads;
  // By pipe.
  std::array<std::optional<uint8_t>, 2> writes;
  // Which 64 bits of uniforms, constants or special values the tuple has at hand.
  uint8_t fau_index = 0;
};

// The special values have Valhall's numbers, without their pages.
constexpr uint8_t fau_index_of(Special value) { return static_cast<uint8_t>(value) % 16; }
std::optional<Special> special_at(uint8_t fau_index);

// The first tuple of a clause has fewer modes, and codes of its own for them.
enum class Position : uint8_t { kFirst, kLater };

// Gives each register that the tuple reads a port that its sources can name, if there are enough.
std::optional<Ports> assign_reads(const Tuple& tuple);

uint64_t pack(const Ports& ports, Position position);
// Empty for a mode that is reserved, or writes half a register.
std::optional<Ports> unpack_ports(uint64_t bits, Position position);

}  // namespace kiln::mali::bifrost
