# Libraries that several folders use. scripts/setup.sh installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(SpirvTools REQUIRED IMPORTED_TARGET SPIRV-Tools)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

find_package(spdlog REQUIRED)
# This Clang rejects fmt 10's check of spdlog's own format strings, so the check is left to run time.
if(fmt_VERSION MATCHES "^10[.]")
  target_compile_definitions(spdlog::spdlog INTERFACE FMT_CONSTEVAL=)
endif()

# The one header of Clang's that OpenCL C needs. It is built into the worker.
set(KILN_OPENCL_BASE_HEADER ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${KILN_OPENCL_BASE_HEADER})
