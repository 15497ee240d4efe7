kiln_library(kiln_interp
  SOURCES across_lanes.cc control_flow.cc images.cc interpreter.cc liberties.cc machine.cc memory.cc
    operations.cc precision.cc stage_io.cc variables.cc
  USES kiln_exec kiln_ir)
