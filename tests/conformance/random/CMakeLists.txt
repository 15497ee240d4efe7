kiln_library(kiln_random_programs
  SOURCES check.cc effects.cc expressions.cc kernel.cc plan.cc program.cc targets.cc
  USES kiln_differential kiln_passes kiln_presets
  HIDES kiln_executors kiln_intel kiln_llvmpipe kiln_mali kiln_opencl_pipeline kiln_test_support)

kiln_program(kiln_random SOURCES main.cc USES kiln_random_programs CLI11::CLI11)
set_target_properties(kiln_random PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

kiln_test(random_test SOURCES random_test.cc USES kiln_random_programs)
