kiln_library(kiln_mali_bifrost
  SOURCES assemble.cc constants.cc decode.cc encoding.cc figures.cc instructions.cc messages.cc
          packing.cc ports.cc print.cc rules.cc table_builder.cc
  USES kiln_mali_isa)
