find_package(OpenCL REQUIRED)

kiln_library(kiln_driver_testing SOURCES driver_testing.cc
  USES kiln_test_daemon GTest::gmock OpenCL::OpenCL)
target_compile_definitions(kiln_driver_testing PUBLIC CL_TARGET_OPENCL_VERSION=300
  KILN_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(kiln_driver_testing kiln_opencl)

kiln_test(opencl_driver_test
  SOURCES build_cache_test.cc error_test.cc event_test.cc kernel_test.cc memory_test.cc
    package_test.cc program_test.cc release_test.cc
  USES kiln_driver_testing kiln_opencl_builds kiln_runtime ${CMAKE_DL_LIBS})
target_compile_definitions(opencl_driver_test PRIVATE KILN_CMAKE="${CMAKE_COMMAND}")
add_dependencies(opencl_driver_test mandelbrot)

kiln_test(opencl_simulator_test SOURCES simulator_test.cc USES kiln_driver_testing)
kiln_test(opencl_intel_test SOURCES intel_test.cc USES kiln_driver_testing)
