find_package(ZLIB REQUIRED)
pkg_check_modules(Drm REQUIRED libdrm)
pkg_check_modules(Seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)

kiln_library(kiln_mesa_device
  SOURCES database.cc describe.cc entry.cc profile.cc
    probe/devices.cc probe/kernel.cc probe/library.cc probe/survey.cc
  USES kiln_digest kiln_replay_proto absl::function_ref
  HIDES kiln_protocol kiln_system absl::cleanup PkgConfig::Zstd ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(kiln_mesa_device SYSTEM PRIVATE ${Drm_INCLUDE_DIRS})

kiln_library(kiln_mesa_farm SOURCES host.cc shelf.cc tree.cc
  USES kiln_mesa_device kiln_supervised_process HIDES kiln_vulkan_split absl::str_format)

set(programs ${PROJECT_BINARY_DIR}/lib/kiln)
kiln_program(mesa-jail SOURCES host/jail.cc
  USES kiln_replay_proto kiln_worker_loop PkgConfig::Seccomp)
set_target_properties(mesa-jail PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs})
add_dependencies(kiln_mesa_farm mesa-jail)
install(TARGETS mesa-jail DESTINATION lib/kiln COMPONENT server)
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/kiln-mesa-tree DESTINATION bin COMPONENT server)

include(guests.cmake)
