kiln_test(mali_simulator_test SOURCES bench.cc arithmetic_test.cc rules_test.cc
  USES kiln_mali_assemble kiln_mali_simulator absl::strings)
kiln_test(mali_simulator_mesa_test CORPUS SOURCES mesa_artifact.cc mesa_test.cc
  USES kiln_differential kiln_mali_bifrost kiln_mali_simulator kiln_test_mesa kiln_test_support)
