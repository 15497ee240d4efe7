pkg_check_modules(Nats REQUIRED IMPORTED_TARGET libnats)

kiln_library(kiln_ledger SOURCES ledger.cc USES absl::statusor absl::function_ref
  HIDES kiln_store kiln_system)
kiln_library(kiln_nats
  SOURCES intake.cc ledger_lock.cc nats.cc nats_ledger.cc nats_queue.cc nats_settings.cc objects.cc
    roster.cc
  USES kiln_ledger kiln_s3 kiln_store
  HIDES kiln_cluster_proto kiln_protocol kiln_system absl::time PkgConfig::Nats
    spdlog::spdlog)

target_sources(kilnd PRIVATE backing.cc cluster_rows.cc copies.cc dispatcher.cc)
target_link_libraries(kilnd PRIVATE kiln_cluster_proto kiln_nats)
