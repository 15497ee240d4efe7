kiln_precompile(kiln_core_headers HEADERS <compiler_core/support/refusal.h>)
add_subdirectory(exec)
add_subdirectory(spirv)
add_subdirectory(opencl_c)
kiln_precompile(kiln_ir_headers HEADERS <compiler_core/ir/rewriter.h> <compiler_core/ir/shader.h>)
add_subdirectory(ir)
add_subdirectory(passes)
add_subdirectory(interp)
add_subdirectory(backend)
add_subdirectory(targets)
add_subdirectory(conformance)

kiln_library(kiln_compiler SOURCES compiler.cc preprocessed.cc
  USES kiln_presets kiln_spirv_module
  HIDES kiln_intel kiln_llvmpipe kiln_mali kiln_opencl_pipeline kiln_spirv_translate)
