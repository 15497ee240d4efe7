kiln_library(kiln_mali_passes
  SOURCES choose_uniforms.cc fragment_io.cc lower_system_values.cc narrow_medium_precision.cc
          place_bindings.cc recipes.cc require_support.cc split_programs.cc vertex_outputs.cc
  USES kiln_passes kiln_exec)
add_subdirectory(isa)
add_subdirectory(bifrost)
add_subdirectory(simulator)
add_subdirectory(codegen)

kiln_library(kiln_mali SOURCES mali.cc
  USES kiln_compile_proto kiln_opencl_pipeline
  HIDES kiln_mali_codegen kiln_mali_passes)
