kiln_library(kiln_mali_codegen
  SOURCES codegen.cc emitter.cc expand.cc flow.cc select_addresses.cc select_conditions.cc
          select_floats.cc select_images.cc select_inputs.cc select_integers.cc select_memory.cc
          select_outputs.cc select_program.cc select_shapes.cc select_textures.cc selection.cc
          table_constant.cc uniform_table.cc waits.cc
          bifrost/headers.cc bifrost/legalise.cc bifrost/schedule.cc bifrost/tasks.cc
  USES kiln_selection kiln_mali_bifrost kiln_mali_isa kiln_mali_passes absl::flat_hash_map absl::strings)
