// What selection hands to allocation and expansion.

#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "compiler_core/backend/machine.h"
#include "compiler_core/targets/intel/abi.h"
#include "compiler_core/targets/intel/codegen/ops.h"
#include "compiler_core/targets/intel/codegen/send.h"

namespace kiln::intel::codegen {

inline constexpr std::array<unsigned, 3> kWidths = {8, 16, 32};
constexpr unsigned width_index(unsigned width) { return std::countr_zero(width / kWidths[0]); }

// SIMD32 is two banks of this many lanes, each with its own copy of every instruction.
inline constexpr unsigned kBankLanes = 16;

struct Area {
  std::array<uint16_t, 2> first_byte{};  // In the register file, for each bank.
  // If not 0, the bytes from one eight lanes to the next, which are then not side by side.
  uint16_t group_step = 0;
};

// The low registers at one width: the payload, then the staging registers, then the scalars.
struct Frame {
  // Up to the end of the last area or preloaded value.
  uint32_t payload_registers = 1;
  // The most that one instruction's expansion uses. They keep nothing for the next.
  uint32_t staging_registers = 0;
  std::vector<Area> areas;  // By AreaId.
};

struct Selected {
  // Only a program that must be SIMD8 has preloads. They are registers of the payload.
  backend::Program program;
  std::vector<Request> requests;  // By the detail of an Op::kSend.
  // As in Executable and Program.
  Payload payload;
  Copies copies;
  Behaviour behaviour;
  uint32_t output_slots = 0;
  GeometryOutput geometry;
  // It is then SIMD8, with four channels for each of two vertices.
  bool is_vec4 = false;
  // Whether a test names the live pixels, in which case f1 marks the others.
  bool tracks_pixels = false;
  // Of the URB write that ends the thread.
  uint32_t last_units = 0;
  // What the stage, the workgroup and the instructions allow.
  unsigned least_width = kWidths.front();
  unsigned most_width = kWidths.back();
  std::array<Frame, kWidths.size()> frames;  // By width_index().

  // As in Program.
  unsigned lanes_at(unsigned width) const { return is_vec4 ? kVec4Lanes : width; }

  // Reserves staging registers: some whatever the width, and some for each eight lanes of a bank.
  void need_staging(unsigned fixed, unsigned for_each_group = 0) {
    for (const unsigned width : kWidths) {
      uint32_t& count = frames[width_index(width)].staging_registers;
      count = std::max(count, fixed + (for_each_group * std::min(width, kBankLanes) / 8));
    }
  }
};

}  // namespace kiln::intel::codegen
