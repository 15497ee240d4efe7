// What the texture unit is sent, in the terms of Valhall's instructions.

#pragma once

#include <vector>

#include "compiler_core/targets/mali/simulator/warp.h"

namespace kiln::mali::simulator {

struct TextureMessage {
  Instruction instruction;
  // In the order of Valhall's staging registers.
  std::vector<Row> operands;
  // Handles.
  Row images = {};
  Row samplers = {};
  // Offsets and a level of four bits each, where no operand has them.
  Row small_operands = {};
};

TextureMessage unpack_texture_message(Warp& warp, const Step& step);

}  // namespace kiln::mali::simulator
