include(CMakePackageConfigHelpers)
find_package(gRPC REQUIRED CONFIG)
pkg_check_modules(Hogweed REQUIRED IMPORTED_TARGET hogweed)

# The others have protobuf.
unset(KILN_PRECOMPILED)
kiln_precompile(kiln_plain_headers USES kiln_plain_proto HEADERS <cache/pack/pack_file.h>)

# What libkiln shares with the programs, compiled again with no protobuf: see proto/plain/message.h.
set(shared
  cache/key.cc cache/module_record.cc cache/pack/index.cc cache/pack/pack.cc cache/pack/pack_file.cc
  cache/pack/program_alias.cc cache/pack/shader_rows.cc cache/pack/signing.cc cache/pack/trust.cc
  client/access/credentials.cc client/device/folder.cc client/device/usage_file.cc compiler_core/targets/presets.cc
  proto/address.cc proto/protocol.cc proto/usage_tally.cc)
list(TRANSFORM shared PREPEND ${PROJECT_SOURCE_DIR}/)
kiln_library(kiln_plain_core SOURCES ${shared}
  USES kiln_digest kiln_opencl_options kiln_plain_proto kiln_system absl::cleanup absl::function_ref
  HIDES kiln_spirv_specialisation absl::inlined_vector absl::str_format PkgConfig::Hogweed)
target_compile_options(kiln_plain_core PRIVATE -ffunction-sections)
set_target_properties(kiln_plain_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Its interface is C++, and private, so each version of libkiln has its own.
add_library(kiln_link MODULE grpc_link.cc)
target_link_libraries(kiln_link PRIVATE kiln_settings absl::cleanup absl::status gRPC::grpc)
set_target_properties(kiln_link PROPERTIES PREFIX "" OUTPUT_NAME link-${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kiln)

add_library(libkiln SHARED api.cc arguments.cc counter.cc finder.cc pack_reader.cc remote.cc
  results.cc shelf.cc)
add_library(Kiln::kiln ALIAS libkiln)
add_dependencies(libkiln kiln_link)
kiln_use_precompiled(libkiln)
target_link_libraries(libkiln PRIVATE kiln_plain_core Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(libkiln PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_definitions(libkiln PRIVATE
  KILN_VERSION="${PROJECT_VERSION}" KILN_LINK_MODULE="kiln/$<TARGET_FILE_NAME:kiln_link>")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(libkiln PRIVATE LINKER:--version-script=${exports},--gc-sections)
set_target_properties(libkiln PROPERTIES OUTPUT_NAME kiln EXPORT_NAME kiln SOVERSION 1 VERSION 1.0.0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})

configure_file(kiln.pc.in kiln.pc @ONLY)
write_basic_package_version_file(KilnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS libkiln EXPORT KilnTargets DESTINATION lib)
install(TARGETS kiln_link DESTINATION lib/kiln)
install(FILES include/kiln.h include/kiln.hpp DESTINATION include)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kiln.pc DESTINATION lib/pkgconfig)
install(EXPORT KilnTargets NAMESPACE Kiln:: DESTINATION lib/cmake/Kiln)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/KilnConfig.cmake
  ${PROJECT_SOURCE_DIR}/cmake/KilnShaders.cmake ${CMAKE_CURRENT_BINARY_DIR}/KilnConfigVersion.cmake
  DESTINATION lib/cmake/Kiln)
