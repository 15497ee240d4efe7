kiln_library(kiln_mali_passes
  SOURCES choose_uniforms.cc fragment_io.cc lower_system_values.cc narrow_medium_precision.cc
          place_bindings.cc recipes.cc require_support.cc split_programs.cc vertex_outputs.cc
  USES kiln_passes kiln_exec)
kiln_library(kiln_mali SOURCES mali.cc
  USES kiln_compile_proto kiln_opencl_pipeline
  HIDES kiln_mali_codegen kiln_mali_passes)

# After the passes, as these have names that would hide the IR's.
kiln_precompile(kiln_mali_headers HEADERS <compiler_core/backend/builder.h>
  <compiler_core/targets/mali/abi.h> <compiler_core/targets/mali/isa/table.h>)
add_subdirectory(isa)
add_subdirectory(bifrost)
add_subdirectory(simulator)
add_subdirectory(codegen)
