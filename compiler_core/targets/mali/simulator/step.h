// An instruction, with all that can be worked out before it runs.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler_core/targets/mali/isa/table.h"

namespace kiln::mali::simulator {

class Warp;
struct Step;

using Handler = void (*)(Warp& warp, const Step& step);

// What an arithmetic result is made of.
struct Shape {
  uint8_t width = 32;
  uint8_t elements = 1;
  // Narrow sources are extended with their sign.
  bool is_signed = false;
};

// Where a source holds the operand of each element of the result.
struct Pick {
  uint8_t width = 32;
  std::array<uint8_t, 4> shifts = {};
};

// On Bifrost, results go to these rows first: two for each of the last two tuples.
inline constexpr unsigned kFirstPassedRow = kRegisterCount;
inline constexpr unsigned kRowCount = kFirstPassedRow + 4;

// What a step has on Bifrost. The ADD's step also finishes its tuple, and perhaps its clause.
struct TupleHalf {
  std::string text;
  uint32_t clause_offset = 0;
  std::array<uint32_t, 2> literals = {};
  // By pipe, the register that each result then goes to, from `first_row` and the next.
  std::array<std::optional<uint8_t>, 2> commits;
  uint8_t first_row = 0;
  uint64_t committed = 0;
  bool exits = false;  // If it is a branch, to the end of the thread.
  uint8_t waits = 0;
  bool staging_barrier = false;
  bool ends_helpers = false;
};

struct Step {
  Instruction instruction;
  Handler run = nullptr;
  Unit unit = Unit::kFma;
  uint8_t source_count = 0;
  // Whether it is a varying load that says where in the pixel.
  bool has_position = false;
  // A bit for each register. Those that are staged are also read.
  uint64_t reads = 0;
  uint64_t staged = 0;
  uint64_t last_uses = 0;
  uint64_t writes = 0;
  Shape shape;
  std::array<Pick, kMaxSources> picks;
  std::optional<TupleHalf> half;

  bool is_message() const { return takes_messages(unit); }
};

// With its handler, shape and picks.
Step prepare(const Instruction& instruction);
// clauses.cc: two for each tuple.
std::vector<Step> bifrost_steps(std::string_view code);
// For errors.
std::string describe(const Step& step);

// Each is null for an instruction of another kind.
Handler integer_handler(Opcode opcode);
Handler float_handler(Opcode opcode);
Handler control_handler(Opcode opcode);
Handler memory_handler(Opcode opcode);
Handler texture_handler(Opcode opcode);
Handler fragment_handler(Opcode opcode);

// For an instruction or a modifier that neither ISA.xml nor Mesa's use of it explains.
[[noreturn]] void refuse_unknown_meaning();

}  // namespace kiln::mali::simulator
