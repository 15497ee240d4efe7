kiln_test(mali_bifrost_mesa_test CORPUS SOURCES mesa_test.cc
  USES kiln_mali_bifrost kiln_test_mesa absl::strings)
