// The IR as text, which prints and parses without loss. docs/internals/ir.md has the syntax.

#pragma once

#include <string>
#include <string_view>

#include "compiler_core/exec/interface.h"
#include "compiler_core/ir/shader.h"

namespace kiln::ir {

std::string print(const Shader& shader);
std::string print(const exec::Interface& interface);

// The result has been verified. Throws a Refusal that names the line.
Shader parse(std::string_view text);

}  // namespace kiln::ir
