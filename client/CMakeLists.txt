find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)

add_subdirectory(libkiln)
add_subdirectory(opencl)
add_subdirectory(runtime)

kiln_precompile(kiln_client_headers HEADERS <client/batch.h> <client/connection.h>)
kiln_library(kiln_opencl_headers SOURCES headers.cc HIDES kiln_opencl_options)

kiln_library(kiln_client SOURCES batch.cc connection.cc inputs.cc own_daemon.cc releases.cc
  USES kiln_digest kiln_protocol kiln_releases_proto kiln_system absl::function_ref
  HIDES kiln_grpc kiln_keys kiln_opencl_headers Threads::Threads)

kiln_library(kiln_farm_inputs SOURCES farm/capture.cc farm/manifest.cc farm/paths.cc
  USES kiln_client HIDES kiln_foz nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
kiln_library(kiln_device_folder SOURCES device/folder.cc device/usage_file.cc
  USES kiln_pack kiln_usage_tally)
kiln_library(kiln_sync SOURCES device/download.cc device/sync.cc
  USES kiln_client kiln_device_folder kiln_releases_proto HIDES PkgConfig::Zstd)

kiln_library(kiln_report SOURCES report/budget.cc report/costs.cc report/page.cc report/pairing.cc
  USES kiln_client absl::str_format HIDES kiln_keys)
kiln_library(kiln_picture SOURCES cli/run/picture.cc HIDES absl::strings PNG::PNG)

kiln_program(kiln
  SOURCES cli/compile.cc cli/costs.cc cli/declare_fleet.cc cli/declare_shaders.cc cli/driver_build.cc
    cli/fetch.cc cli/flags.cc cli/inspect.cc cli/main.cc cli/output_folder.cc cli/packs.cc
    cli/print.cc cli/progress_bar.cc cli/publish.cc cli/releases.cc cli/results.cc cli/stats.cc
    cli/sync.cc cli/table.cc cli/targets.cc cli/upkeep.cc cli/why.cc cli/zebins.cc
    cli/run/files.cc cli/run/kernel.cc cli/run/run.cc cli/run/screen.cc
  USES kiln_admin_proto kiln_client kiln_devices_proto kiln_explain_proto kiln_farm_inputs
    kiln_intel_zebin kiln_manual kiln_opencl_options kiln_picture kiln_presets kiln_report
    kiln_runnable kiln_spirv_specialisation kiln_sync
    absl::random_random absl::str_format absl::time CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(kiln PRIVATE KILN_VERSION="${PROJECT_VERSION}")

# Loading fifty shared libraries would be half of a short command's time. lld takes a symbol from the
# first file that offers it, so these win over the shared forms that come later.
if(NOT KILN_SANITIZE)
  cmake_path(GET Protobuf_LIBRARY PARENT_PATH folder)
  set(archives absl_* address_sorting gpr grpc grpc++ protobuf re2 upb* utf8_*)
  list(TRANSFORM archives REPLACE ".+" "${folder}/lib\\0.a")
  file(GLOB archives ${archives})
  target_link_options(kiln PRIVATE ${archives} LINKER:--gc-sections,-z,pack-relative-relocs)
endif()

# Each adds its commands to kiln.
add_subdirectory(access)
add_subdirectory(mesa)
