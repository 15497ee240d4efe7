kiln_library(kiln_passes
  SOURCES assign_locations.cc code_motion.cc combine_atomics.cc demote_terminations.cc
          expand_copies.cc expand_indirect_refs.cc extract_constant_tables.cc flatten_ifs.cc
          forward_memory.cc fuse_multiply_add.cc gather_scalar_factors.cc
          hoist_invariants.cc inline_calls.cc io_slots.cc
          local_memory.cc long_integers.cc lower_derivatives.cc lower_divergent_handles.cc
          lower_doubles.cc lower_float_atomics.cc lower_float_division.cc lower_halves.cc
          lower_images.cc lower_int64.cc lower_integer_division.cc lower_integer_operations.cc
          lower_io.cc lower_lerp.cc lower_narrow_scratch.cc lower_pointers.cc lower_reductions.cc
          lower_subgroup_operations.cc lower_to_masks.cc lower_transcendentals.cc
          lower_uniforms_to_buffer.cc lower_variables_to_scratch.cc lower_vectors_to_write_masks.cc
          lower_workgroup_values.cc lowerings.cc merge_memory_accesses.cc narrow_integers.cc
          nest_early_exits.cc pieces.cc pipeline.cc promote_variables.cc propagate_conditions.cc
          read_sources_from_vectors.cc recipes.cc regroup_matrix_products.cc remove_dead_code.cc
          remove_dead_variables.cc scalarise.cc shadow_outputs.cc single_level_exits.cc
          sink_values.cc soft_doubles.cc split_memory_accesses.cc split_pointers.cc
          split_variables.cc system_values.cc type_objects.cc unroll_loops.cc
          untranspose_products.cc value_facts.cc
  USES kiln_ir)
