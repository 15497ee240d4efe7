// Reads SPIR-V assembly text, as spirv-dis writes it.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kiln::spirv {

// Whether the text starts, after any comments, with an instruction.
bool is_assembly(std::string_view text);

// Numeric ids keep their numbers, and the others are given an OpName, so that errors can name both.
std::vector<uint32_t> assemble(std::string_view text);

}  // namespace kiln::spirv
