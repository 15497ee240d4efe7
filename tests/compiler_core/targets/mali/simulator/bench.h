// Runs a few instructions, written as the disassembler prints them, on the machine alone.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler_core/targets/mali/simulator/machine.h"

namespace kiln::mali::simulator {

// Each thread's number is in r60, and u0 and u1 hold the address of `memory`.
struct Bench {
  // One instruction a line.
  static std::string machine_code(const std::string& text);

  // Returns the Refusal's message, or nothing.
  std::string run(const std::string& text) { return run_code(machine_code(text)); }
  std::string run_code(const std::string& bytes);

  uint32_t threads = kMaxWarpLanes;
  uint32_t registers = 64;
  uint32_t scratch_bytes = 32;
  // From u2.
  std::vector<uint32_t> uniforms;
  std::array<uint32_t, 64> memory = {};
  // If there are any, there is one for each thread.
  std::vector<Fragment> fragments;
};

}  // namespace kiln::mali::simulator
