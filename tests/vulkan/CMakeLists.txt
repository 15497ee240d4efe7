find_package(Vulkan REQUIRED)

kiln_program(kiln_vulkan_application SOURCES application.cc USES Vulkan::Vulkan)
set_target_properties(kiln_vulkan_application PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

kiln_test(vulkan_test SOURCES capture_test.cc lavapipe_test.cc
  USES kiln_recorder kiln_system kiln_test_support kiln_vulkan_split absl::strings)
target_compile_definitions(vulkan_test PRIVATE KILN_REPLAY="$<TARGET_FILE:kiln-replay>"
  KILN_APPLICATION="$<TARGET_FILE:kiln_vulkan_application>")
add_dependencies(vulkan_test kiln-replay kiln_layer kiln_vulkan_application)
