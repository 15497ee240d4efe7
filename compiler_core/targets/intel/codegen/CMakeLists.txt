kiln_precompile(kiln_intel_codegen_headers HEADERS <compiler_core/targets/intel/codegen/selection.h>)
kiln_library(kiln_intel_codegen
  SOURCES codegen.cc constant_pool.cc emitter.cc expand.cc expand_macros.cc expand_messages.cc
          expand_payload.cc expansion.cc flags.cc flow.cc in_flight.cc layout.cc messages.cc
          scoreboard.cc select_barriers.cc select_conditions.cc select_floats.cc select_images.cc
          select_inputs.cc select_integers.cc select_lanes.cc select_memory.cc select_outputs.cc
          select_program.cc select_render_targets.cc select_shapes.cc select_system_values.cc
          select_vec4.cc selection.cc stretches.cc thread.cc vectors.cc workarounds.cc
  USES kiln_selection kiln_intel_isa kiln_intel_passes absl::flat_hash_map absl::inlined_vector absl::strings)
