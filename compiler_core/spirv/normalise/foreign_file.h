// Recognises the files that people pass by mistake for SPIR-V.

#pragma once

#include <string>
#include <string_view>

namespace kiln::spirv {

// A message that says what the file is and, where it can, what to do about it.
std::string describe_foreign_file(std::string_view bytes);

}  // namespace kiln::spirv
