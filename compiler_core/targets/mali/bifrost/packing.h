// How a clause's header, tuples and constants lie in words of 128 bits.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "compiler_core/targets/mali/bifrost/program.h"

namespace kiln::mali::bifrost {

inline constexpr unsigned kQuadwordBytes = 16;
inline constexpr unsigned kMaxConstants = 6;

struct PackedTuple {
  uint64_t registers = 0;  // See ports.h.
  uint32_t fma = 0;
  uint32_t add = 0;
};

struct PackedClause {
  uint64_t header = 0;
  unsigned tuple_count = 0;
  std::array<PackedTuple, kMaxTuples> tuples;
  // The lowest four bits of each are not kept here, but in the tuple that reads it.
  unsigned constant_count = 0;
  std::array<uint64_t, kMaxConstants + 1> constants = {};
  // For a lone constant: kRelative or zero.
  uint8_t lone_mode = 0;
};

// The mode of a constant whose high word is an offset from its clause, of 28 bits. Constants that
// are packed in twos take their mode from the difference of their top four bits.
inline constexpr uint8_t kRelative = 4;
constexpr uint8_t mode_of(uint64_t first, uint64_t second) {
  return ((first >> 60U) - (second >> 60U)) % 16;
}
constexpr bool is_plain(uint8_t mode) { return mode == 0 || mode >= 8; }

// Whether the first constant lies alone, in the room that the tuples leave, and if it has a mode.
constexpr bool has_lone_constant(unsigned tuples) {
  return tuples % 3 == 0 || tuples == 5 || tuples == 8;
}
constexpr bool has_lone_mode(unsigned tuples) { return tuples % 3 == 0; }
constexpr unsigned most_constants(unsigned tuples) {
  return tuples == kMaxTuples ? kMaxConstants - 1 : kMaxConstants;
}

// A tuple names a constant by the high digit of its FAU index.
inline constexpr std::array<uint8_t, kMaxConstants> kConstantDigits = {4, 5, 6, 7, 2, 3};
inline constexpr uint8_t kFirstUniformIndex = 0x80;

unsigned packed_bytes(unsigned tuple_count, unsigned constant_count);
void pack(const PackedClause& clause, std::string& code);
// Takes a clause from the front of `code`.
std::optional<PackedClause> unpack(std::string_view& code);

uint64_t pack(const Header& header);
std::optional<Header> unpack_header(uint64_t bits);

}  // namespace kiln::mali::bifrost
