add_subdirectory(exec)
add_subdirectory(ir)
add_subdirectory(spirv)
add_subdirectory(opencl_c)
add_subdirectory(passes)
add_subdirectory(interp)
add_subdirectory(backend)
add_subdirectory(targets)
add_subdirectory(conformance)

kiln_library(kiln_compiler SOURCES compiler.cc preprocessed.cc
  USES kiln_presets kiln_spirv_module
  HIDES kiln_intel kiln_llvmpipe kiln_mali kiln_opencl_pipeline kiln_spirv_translate)
