find_package(ZLIB REQUIRED)

kiln_test(mesa_fleet_test SERVICE SOURCES captures_test.cc lavapipe_test.cc
  USES kiln_client kiln_mesa_client kiln_pack kiln_test_daemon absl::str_format absl::strings ZLIB::ZLIB)
target_compile_definitions(mesa_fleet_test PRIVATE KILN_SANITIZE="${KILN_SANITIZE}")
add_dependencies(mesa_fleet_test kiln-replay kiln_layer)

kiln_test(mesa_corpus_test CORPUS SOURCES corpus_test.cc
  USES kiln_mesa_client kiln_mesa_testing kiln_test_servers absl::strings)
add_dependencies(mesa_corpus_test kiln_layer)
