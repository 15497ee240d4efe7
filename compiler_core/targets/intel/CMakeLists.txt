kiln_library(kiln_intel_passes
  SOURCES arithmetic.cc atomics.cc choose_pushed.cc hoist_repeated_inputs.cc launch.cc
          lower_emits.cc lower_interpolation.cc lower_sampling.cc lower_storage_formats.cc
          place_bindings.cc recipes.cc require_support.cc stage_io.cc
  USES kiln_passes kiln_exec)
kiln_library(kiln_intel SOURCES intel.cc
  USES kiln_compile_proto kiln_opencl_pipeline
  HIDES kiln_intel_codegen kiln_intel_passes)

# After the passes, as these have names that would hide the IR's.
kiln_precompile(kiln_intel_headers
  HEADERS <compiler_core/targets/intel/abi.h> <compiler_core/targets/intel/isa/messages.h>)
add_subdirectory(isa)
add_subdirectory(simulator)
add_subdirectory(zebin)
add_subdirectory(codegen)
