// Limits on source that grows as Clang reads it, such as a macro or a type that doubles at each
// level. Clang has none of its own. That on designators, such as `[1 << 28] = 1`, is always in
// force, and needs no call.

#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/Lex/Preprocessor.h>

#include <functional>
#include <memory>

namespace kiln::opencl_c {

struct Expansion {
  // Tokens that were read or made, and macros that were expanded.
  uint64_t steps;
  // Of files, each time that they are included, and of what macros give.
  uint64_t bytes;
};

// Calls `on_passing` once, when the preprocessor has done more than `most`.
void watch_expansion(clang::Preprocessor& preprocessor, Expansion most,
                     std::function<void()> on_passing);

// Refuses a struct that is too deep or has too many members, as soon as it is defined.
std::unique_ptr<clang::ASTConsumer> make_struct_checker();

}  // namespace kiln::opencl_c
