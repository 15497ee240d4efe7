// From a file's bytes to SPIR-V words.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kiln::spirv {

// Reads a binary of either byte order, or assembly text. The result is a sound header followed by
// whole instructions. Anything else is refused, with a word on what it is.
std::vector<uint32_t> read_words(std::string_view bytes);

}  // namespace kiln::spirv
