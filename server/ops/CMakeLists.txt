find_package(nlohmann_json REQUIRED)
pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
find_package(OpenSSL REQUIRED)

kiln_library(kiln_activity SOURCES activity.cc reach.cc timeline.cc
  USES kiln_activity_proto kiln_devices_proto absl::time absl::status HIDES kiln_digest)

file(GLOB assets CONFIGURE_DEPENDS web/*)
add_custom_command(OUTPUT assets.cc DEPENDS embed.cmake ${assets} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUT=assets.cc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

kiln_library(kiln_http SOURCES connections.cc http_server.cc ${CMAKE_CURRENT_BINARY_DIR}/assets.cc
  USES kiln_access HIDES kiln_system PkgConfig::Httplib OpenSSL::SSL)

# It calls the scheduler and the catalogue, so only kilnd can link it.
kiln_library(kiln_ops
  SOURCES journal.cc json_log.cc metrics.cc miss_reasons.cc module_views.cc monitor.cc
    recorder.cc release_reading.cc shader_views.cc site.cc target_names.cc title_views.cc
  USES kiln_activity kiln_http kiln_store absl::flat_hash_map
  HIDES kiln_differences kiln_identity kiln_internal_proto kiln_keys kiln_mesa_proto
    kiln_module_record kiln_pack nlohmann_json::nlohmann_json PkgConfig::Prometheus spdlog::spdlog)
target_compile_definitions(kiln_ops PRIVATE KILN_VERSION="${PROJECT_VERSION}")
target_link_libraries(kilnd PRIVATE kiln_ops)
