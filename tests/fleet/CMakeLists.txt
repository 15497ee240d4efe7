find_package(ZLIB REQUIRED)

kiln_test(release_test SERVICE
  SOURCES inputs_test.cc release_test.cc report_test.cc sync_test.cc upkeep_test.cc
  USES kiln_store kiln_differences kiln_farm_inputs kiln_sync kiln_test_daemon absl::str_format absl::strings ZLIB::ZLIB)
target_compile_definitions(release_test PRIVATE KILN_CMAKE="${CMAKE_COMMAND}"
  KILN_SHADERS_MODULE="${PROJECT_SOURCE_DIR}/cmake/KilnShaders.cmake")

if(KILN_SANITIZE)
  set(c_flags -fsanitize=${KILN_SANITIZE})
endif()
kiln_test(library_test SERVICE SOURCES library_package_test.cc library_test.cc
  USES kiln_pack kiln_test_scripted_daemon kiln_usage_tally libkiln absl::strings ${CMAKE_DL_LIBS})
target_compile_definitions(library_test PRIVATE KILN_BUILD_DIR="${PROJECT_BINARY_DIR}"
  KILN_CMAKE="${CMAKE_COMMAND}" KILN_C_COMPILER="${CMAKE_C_COMPILER}"
  KILN_C_FLAGS="${c_flags}"
  KILN_LINK_MODULE="$<TARGET_FILE:kiln_link>")
add_dependencies(library_test example_driver kiln_opencl)
# One case installs everything.
if(TARGET kiln_man_page)
  add_dependencies(library_test kiln_man_page kilnd_man_page kiln-replay kiln_layer)
endif()

kiln_test(verify_test SERVICE SOURCES verify_test.cc USES kiln_store kiln_test_daemon absl::strings)

kiln_test(corpus_captures_test CORPUS SOURCES corpus_captures_test.cc USES kiln_test_daemon)
