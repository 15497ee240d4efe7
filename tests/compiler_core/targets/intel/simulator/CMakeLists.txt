kiln_test(intel_machine_test SOURCES machine_test.cc USES kiln_intel_simulator)
kiln_test(intel_peers_test CORPUS SOURCES peers.cc peers_test.cc
  USES kiln_differential kiln_intel_simulator kiln_kernel_testing kiln_test_mesa absl::strings)
kiln_test(intel_mesa_stages_test CORPUS SOURCES mesa_stages_test.cc mesa_vec4_test.cc
  USES kiln_differential kiln_digest kiln_test_mesa kiln_test_support absl::strings)

find_package(Vulkan REQUIRED)
kiln_program(compile_alone SOURCES compile_alone.cc USES kiln_test_support Vulkan::Vulkan)
set_target_properties(compile_alone PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_compile_definitions(intel_mesa_stages_test
  PRIVATE KILN_COMPILE_ALONE="$<TARGET_FILE:compile_alone>")
add_dependencies(intel_mesa_stages_test compile_alone)

kiln_test(intel_driver_test SOURCES driver_test.cc
  USES kiln_differential kiln_compiler kiln_intel_simulator kiln_test_support)
