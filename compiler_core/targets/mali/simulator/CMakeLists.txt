# Goes into the OpenCL driver, so it uses only the C++ standard library.
kiln_library(kiln_mali_simulator
  SOURCES binding.cc clauses.cc code.cc control.cc descriptor.cc floats.cc fragments.cc integers.cc memory.cc
    messages.cc scoreboard.cc simulator.cc stages.cc texture_message.cc textures.cc warp.cc
  USES kiln_exec HIDES kiln_mali_bifrost kiln_mali_isa)
