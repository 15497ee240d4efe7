find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(gRPC REQUIRED CONFIG)
pkg_check_modules(Seccomp REQUIRED IMPORTED_TARGET libseccomp)

kiln_precompile(kiln_server_headers USES spdlog::spdlog
  HEADERS <cache/store.h> <server/request.h> <spdlog/spdlog.h>)

kiln_library(kiln_channel SOURCES worker/channel.cc USES kiln_internal_proto absl::function_ref)
kiln_library(kiln_supervised_process SOURCES supervised_process.cc
  USES kiln_system absl::function_ref protobuf::libprotobuf HIDES kiln_channel spdlog::spdlog)
kiln_library(kiln_worker_loop SOURCES worker/loop.cc worker/sandbox.cc
  USES kiln_channel HIDES kiln_identity PkgConfig::Seccomp Threads::Threads)

# Sanitizers bring their own operator new.
add_library(kiln_small_blocks INTERFACE)
if(NOT KILN_SANITIZE)
  target_sources(kiln_small_blocks INTERFACE worker/small_blocks.cc)
endif()

kiln_library(kiln_run_natively SOURCES worker/run_natively.cc USES kiln_check HIDES kiln_runtime)

kiln_library(kiln_differences SOURCES explain/differences.cc
  USES kiln_explain_proto kiln_module_proto HIDES kiln_keys kiln_protocol absl::str_format)

kiln_program(kilnd
  SOURCES batch_call.cc committer.cc config.cc config_file.cc daemon.cc fetch_ahead.cc main.cc
    refusal_memory.cc request.cc result_writer.cc scheduler.cc service.cc worker_pool.cc
    worker_process.cc worker_requests.cc
    admin/backup.cc admin/check.cc admin/references.cc admin/removal.cc admin/service.cc
    admin/site.cc
    devices/activity_log.cc devices/errands.cc devices/service.cc
    explain/release_map.cc explain/service.cc explain/why.cc
    releases/catalogue.cc releases/chunks.cc releases/downloads.cc releases/edition_builder.cc
    releases/key_ring.cc releases/publisher.cc releases/service.cc releases/verifier.cc
  USES kiln_admin_grpc absl::flat_hash_set absl::str_format
    kiln_channel kiln_devices_grpc kiln_differences kiln_explain_grpc kiln_usage_tally
    kiln_grpc kiln_health_proto kiln_identity kiln_keys kiln_module_record
    kiln_pack kiln_presets kiln_protocol kiln_releases_grpc kiln_store kiln_supervised_process
    kiln_system absl::time
    kiln_manual gRPC::grpc++_reflection spdlog::spdlog tomlplusplus::tomlplusplus)
target_compile_definitions(kilnd PRIVATE KILN_VERSION="${PROJECT_VERSION}")

if(KILN_WORKER)
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${KILN_WORKER} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kiln-worker SYMBOLIC)
else()
  kiln_program(kiln-worker SOURCES worker/main.cc worker/verify.cc
    USES kiln_compiler kiln_module_record kiln_opencl_c kiln_run_natively kiln_small_blocks
      kiln_spirv_module kiln_target_executors kiln_worker_loop absl::cleanup absl::time)
  # Clang has many relocations, and every worker applies them as it starts.
  target_link_options(kiln-worker PRIVATE LINKER:-z,pack-relative-relocs)
  add_dependencies(kilnd kiln-worker)
  install(TARGETS kiln-worker DESTINATION bin COMPONENT server)
endif()

# Each adds its part to kilnd.
add_subdirectory(access)
add_subdirectory(cluster)
add_subdirectory(mesa)
add_subdirectory(ops)
