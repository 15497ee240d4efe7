kiln_library(kiln_test_support
  SOURCES files.cc glsl.cc program.cc test_data.cc
  USES GTest::gtest
  HIDES absl::strings)
target_compile_definitions(kiln_test_support PUBLIC KILN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
