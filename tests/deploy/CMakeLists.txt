kiln_test(deploy_test SOURCES deploy_test.cc USES kiln_test_daemon absl::strings)
target_compile_definitions(deploy_test PRIVATE KILN_BUILD_DIR="${PROJECT_BINARY_DIR}"
  KILN_CPACK="${CMAKE_CPACK_COMMAND}" KILN_CMAKE="${CMAKE_COMMAND}")
