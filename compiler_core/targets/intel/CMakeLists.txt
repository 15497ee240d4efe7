add_subdirectory(isa)
add_subdirectory(simulator)
add_subdirectory(zebin)
kiln_library(kiln_intel_passes
  SOURCES arithmetic.cc atomics.cc choose_pushed.cc hoist_repeated_inputs.cc launch.cc
          lower_emits.cc lower_interpolation.cc lower_sampling.cc lower_storage_formats.cc
          place_bindings.cc recipes.cc require_support.cc stage_io.cc
  USES kiln_passes kiln_exec)
add_subdirectory(codegen)

kiln_library(kiln_intel SOURCES intel.cc
  USES kiln_compile_proto kiln_opencl_pipeline
  HIDES kiln_intel_codegen kiln_intel_passes)
