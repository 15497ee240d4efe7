find_package(CLI11 REQUIRED)
find_package(Vulkan REQUIRED)

kiln_library(kiln_differential SOURCES check_module.cc isolated.cc
  USES kiln_check kiln_system kiln_target_executors absl::function_ref)

kiln_library(kiln_executors
  SOURCES executors/passes.cc executors/target.cc
    executors/lavapipe/bindings.cc executors/lavapipe/device.cc executors/lavapipe/executor.cc
    executors/lavapipe/fragment.cc executors/lavapipe/pipeline.cc executors/lavapipe/vertex.cc
  USES kiln_differential kiln_presets kiln_run_natively
  HIDES kiln_compiler kiln_passes kiln_test_support Vulkan::Vulkan)

include(executors/aarch64_runner.cmake)
target_compile_definitions(kiln_executors PRIVATE KILN_AARCH64_RUNNER="${aarch64_runner}")
if(aarch64_runner)
  add_dependencies(kiln_executors kiln_aarch64_runner)
endif()

kiln_program(kiln_conformance SOURCES main.cc
  USES kiln_executors kiln_farm_inputs absl::str_format CLI11::CLI11)

kiln_test(conformance_test SOURCES check_test.cc executors_test.cc gpu_test.cc
  USES kiln_executors kiln_kernel_testing absl::str_format)

set(materials ${CMAKE_CURRENT_BINARY_DIR}/materials)
file(GLOB material_sources ${PROJECT_SOURCE_DIR}/scripts/material*.py ../benchmarks/materials/*)
add_custom_command(OUTPUT materials.list
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/materials.py ${materials} --count 4 --seed 1 > materials.list
  DEPENDS ${material_sources})
target_sources(conformance_test PRIVATE materials.list)
target_compile_definitions(conformance_test PRIVATE KILN_MATERIALS="${materials}.list")

kiln_program(corpus_conformance_test SOURCES corpus_test.cc
  USES kiln_executors kiln_test_daemon GTest::gmock GTest::gtest_main)
target_compile_definitions(corpus_conformance_test
  PRIVATE KILN_CONFORMANCE="$<TARGET_FILE:kiln_conformance>")
add_dependencies(corpus_conformance_test kiln_conformance)
set_target_properties(kiln_conformance corpus_conformance_test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
gtest_discover_tests(corpus_conformance_test DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS corpus TIMEOUT 3600 RUN_SERIAL ON)

add_test(NAME Piglit.KilnPassesWhatPoclPasses
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/piglit.py --programs $<TARGET_FILE_DIR:kilnd>)
set_tests_properties(Piglit.KilnPassesWhatPoclPasses
  PROPERTIES LABELS corpus TIMEOUT 7200 RUN_SERIAL ON SKIP_RETURN_CODE 77)

add_subdirectory(random)
