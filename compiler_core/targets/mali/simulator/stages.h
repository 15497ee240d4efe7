// The driver's second half: what fixed-function hardware does before and after each stage.

#pragma once

#include <span>

#include "compiler_core/targets/mali/simulator/binding.h"

namespace kiln::mali::simulator {

struct Draw {
  const Executable& executable;
  const exec::Job& job;
  Binding& binding;
  // One for each of the executable's programs.
  std::span<const Shader> shaders;

  uint32_t lanes() const { return warp_lanes(executable.family()); }
};

void run_grid(const Draw& draw);
exec::Attributes run_vertices(const Draw& draw);
exec::Attributes run_fragments(const Draw& draw);

}  // namespace kiln::mali::simulator
