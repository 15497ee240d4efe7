# kiln_proto_library(NAME FILES proto... [USES library...]): C++ for the messages of .proto files.
function(kiln_proto_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;USES")
  add_library(${name} STATIC ${arg_FILES})
  protobuf_generate(TARGET ${name} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${arg_USES})
endfunction()

kiln_proto_library(kiln_compile_proto FILES kiln/v1/compile.proto)
kiln_proto_library(kiln_service_proto FILES kiln/v1/service.proto USES kiln_compile_proto)
kiln_proto_library(kiln_signed_proto FILES kiln/v1/signed.proto USES kiln_compile_proto)
kiln_proto_library(kiln_profile_proto FILES kiln/v1/driver_profile.proto)
kiln_proto_library(kiln_releases_proto FILES kiln/v1/releases.proto
  USES kiln_service_proto kiln_signed_proto)
kiln_proto_library(kiln_mesa_proto FILES kiln/v1/mesa.proto
  USES kiln_profile_proto kiln_releases_proto)
kiln_proto_library(kiln_access_proto FILES kiln/v1/access.proto)
kiln_proto_library(kiln_devices_proto FILES kiln/v1/devices.proto
  USES kiln_service_proto kiln_signed_proto)
kiln_proto_library(kiln_admin_proto FILES kiln/v1/admin.proto)
kiln_proto_library(kiln_explain_proto FILES kiln/v1/explain.proto USES kiln_service_proto)
kiln_proto_library(kiln_module_proto FILES kiln/internal/module.proto kiln/internal/origin.proto
  kiln/internal/verdict.proto USES kiln_service_proto)
kiln_proto_library(kiln_internal_proto FILES kiln/internal/worker.proto USES kiln_module_proto)
kiln_proto_library(kiln_activity_proto FILES kiln/internal/activity.proto USES kiln_service_proto)
kiln_proto_library(kiln_replay_proto FILES kiln/internal/replay.proto kiln/internal/replay_task.proto
  USES kiln_profile_proto)
kiln_proto_library(kiln_cluster_proto FILES kiln/internal/cluster.proto USES kiln_internal_proto)
kiln_proto_library(kiln_store_proto FILES kiln/internal/release.proto
  USES kiln_module_proto kiln_releases_proto)

kiln_library(kiln_protocol SOURCES address.cc protocol.cc strict_reading.cc
  USES kiln_service_proto absl::statusor absl::strings HIDES absl::cleanup absl::str_format)
kiln_library(kiln_usage_tally SOURCES usage_tally.cc USES kiln_devices_proto)

# kiln_grpc_library(NAME PROTO MESSAGES): stubs are apart, so that messages can be used without gRPC.
find_package(gRPC REQUIRED CONFIG)
function(kiln_grpc_library name proto messages)
  add_library(${name} STATIC)
  protobuf_generate(TARGET ${name} PROTOS ${proto} LANGUAGE grpc
    PLUGIN protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
    GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc)
  target_link_libraries(${name} PUBLIC ${messages} gRPC::grpc++)
endfunction()

kiln_grpc_library(kiln_grpc kiln/v1/service.proto kiln_service_proto)
kiln_grpc_library(kiln_devices_grpc kiln/v1/devices.proto kiln_devices_proto)
kiln_grpc_library(kiln_admin_grpc kiln/v1/admin.proto kiln_admin_proto)
kiln_grpc_library(kiln_explain_grpc kiln/v1/explain.proto kiln_explain_proto)
kiln_grpc_library(kiln_releases_grpc kiln/v1/releases.proto kiln_releases_proto)
kiln_grpc_library(kiln_mesa_grpc kiln/v1/mesa.proto kiln_mesa_proto)
kiln_grpc_library(kiln_access_grpc kiln/v1/access.proto kiln_access_proto)

kiln_proto_library(kiln_health_proto FILES grpc/health/v1/health.proto)

add_subdirectory(plain)
