# Cross-compiles the static program that runs AArch64 binaries under qemu, and sets aarch64_runner to
# its path. Without a cross toolchain the path is empty, and the tests that need it skip.

set(aarch64_runner "")
if(KILN_AARCH64_GXX)
  set(aarch64_runner ${CMAKE_CURRENT_BINARY_DIR}/aarch64/runner)
  kiln_cross_build(kiln_aarch64_runner OUTPUT ${aarch64_runner}
    SOURCES compiler_core/conformance/scenario.cc compiler_core/conformance/executors/run_binary.cc
      server/worker/run_natively.cc tests/conformance/executors/runner.cc
    LIBRARIES kiln_exec kiln_runtime LINK -static -pthread)
endif()
