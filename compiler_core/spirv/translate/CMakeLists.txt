# For spv::HasResultAndType.
add_compile_definitions(SPV_ENABLE_UTILITY_CODE)

kiln_precompile(kiln_translation_headers HEADERS <compiler_core/spirv/translate/translation.h>)
kiln_library(kiln_spirv_translate
  SOURCES arithmetic.cc bulk_copies.cc byte_copies.cc capabilities.cc catalogue.cc composites.cc
    constant_addresses.cc constant_operations.cc constants.cc conversions.cc elementary.cc
    extended.cc float_controls.cc flow_graph.cc frame.cc function.cc globals.cc graphics.cc
    images.cc integers.cc interface.cc kernel_arguments.cc kernel_groups.cc kernel_memory.cc
    kernel_storage.cc launch.cc matrices.cc memory.cc opencl.cc opencl_geometry.cc
    opencl_integers.cc opencl_maths.cc opencl_memory.cc packing.cc plan.cc pointers.cc
    private_variables.cc subgroups.cc synchronisation.cc system_values.cc translate.cc types.cc
    unstructured.cc
  USES kiln_ir kiln_spirv_module
  HIDES absl::flat_hash_map absl::flat_hash_set absl::function_ref)
