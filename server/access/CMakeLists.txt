find_package(OpenSSL REQUIRED)

kiln_library(kiln_access
  SOURCES audit_log.cc caller.cc grants.cc guard.cc options.cc peer.cc quotas.cc rules.cc
    throttle.cc tokens.cc
  USES kiln_access_proto kiln_digest kiln_ledger kiln_protocol absl::time
  HIDES kiln_system absl::str_format OpenSSL::SSL spdlog::spdlog)

target_sources(kilnd PRIVATE call.cc hang_up.cc listener.cc service.cc stall_watch.cc)
target_link_libraries(kilnd PRIVATE kiln_access kiln_access_grpc absl::cleanup)
