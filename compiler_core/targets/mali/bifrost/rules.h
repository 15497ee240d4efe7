// What makes a tuple, and a clause, one that the hardware can run. The rules are those that Mesa's
// bi_schedule.c and bi_pack.c keep. Each function gives the first that is broken, in words.

#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "compiler_core/targets/mali/bifrost/program.h"

namespace kiln::mali::bifrost {

// The registers that the tuple before writes, by pipe.
using Writes = std::array<std::optional<uint8_t>, 2>;
inline Writes writes_of(const Tuple& tuple) { return {tuple.fma().write, tuple.add().write}; }

// Of its ports, its uniforms and constants, and what it reads in passing.
std::optional<std::string_view> broken_rule(const Tuple& tuple, const Writes& earlier);

// Those too, for each of its tuples.
std::optional<std::string_view> broken_rule(const Header& header, std::span<const Tuple> tuples);

// The registers that a message is given, or gives back, as the header names them.
inline uint8_t staging_register_of(const Instruction& message) {
  return message.staging.count != 0 ? message.staging.first : message.destination.first;
}

}  // namespace kiln::mali::bifrost
