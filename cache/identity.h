#pragma once

#include "cache/digest.h"

namespace kiln::cache {

// Stands for all that decides what this build's compiler writes: the content of its sources, and
// the versions of LLVM and SPIRV-Tools. Defined by a file that identity.cmake generates.
extern const char kCompilerSources[];

inline const Digest& compiler_identity() {
  static const Digest identity = Digest::of(kCompilerSources);
  return identity;
}

}  // namespace kiln::cache
