kiln_test(mali_bifrost_test SOURCES code_test.cc isa_test.cc
  USES kiln_compiler kiln_differential kiln_mali_bifrost kiln_test_support)
kiln_test(mali_bifrost_mesa_test CORPUS SOURCES mesa_test.cc
  USES kiln_mali_bifrost kiln_test_mesa absl::strings)
