cmake_minimum_required(VERSION 3.25)
project(kiln VERSION 0.1.0 LANGUAGES C CXX)

option(KILN_BUILD_TESTS "Build the tests and benchmarks" ON)
set(KILN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(KILN_WORKER "" CACHE FILEPATH "The kiln-worker of another build of these sources, to use here")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cross.cmake)
include(cmake/Install.cmake)

add_subdirectory(proto)
add_subdirectory(compiler_core)
kiln_precompile(kiln_message_headers USES kiln_store_proto
  HEADERS <kiln/internal/release.pb.h> <cache/digest.h> <cache/file.h>)
add_subdirectory(cache)
add_subdirectory(vulkan)
add_subdirectory(server)
add_subdirectory(mesa)
add_subdirectory(client)
add_subdirectory(deploy)
add_subdirectory(examples/driver)
add_subdirectory(examples/opencl)

# Each program looks for the next beside itself.
install(TARGETS kiln DESTINATION bin)
install(TARGETS kilnd DESTINATION bin COMPONENT server)

if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
