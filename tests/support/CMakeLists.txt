kiln_library(kiln_test_support
  SOURCES files.cc glsl.cc program.cc test_data.cc
  USES GTest::gtest
  HIDES absl::strings)
target_compile_definitions(kiln_test_support PUBLIC KILN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

find_package(nlohmann_json REQUIRED)
kiln_library(kiln_test_daemon SOURCES daemon.cc
  USES kiln_test_support absl::function_ref nlohmann_json::nlohmann_json
  HIDES kiln_protocol kiln_system)
target_compile_definitions(kiln_test_daemon PRIVATE KILN_PROGRAM_DIR="$<TARGET_FILE_DIR:kilnd>")
add_dependencies(kiln_test_daemon kiln kilnd)

kiln_library(kiln_kernel_testing SOURCES kernel.cc
  USES kiln_compiler kiln_runtime kiln_test_support
  HIDES kiln_interp absl::strings)

kiln_library(kiln_test_mesa SOURCES mesa.cc mesa_intel.cc mesa_mali.cc
  USES kiln_test_support HIDES absl::strings kiln_mali_bifrost)

kiln_library(kiln_test_iga SOURCES iga.cc
  USES kiln_digest kiln_intel_isa kiln_test_support HIDES absl::strings)
