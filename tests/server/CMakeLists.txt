kiln_program(scripted_worker SOURCES scripted_worker.cc
  USES kiln_module_record kiln_small_blocks kiln_worker_loop)
set_target_properties(scripted_worker
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

kiln_library(kiln_test_scripted_daemon SOURCES scripted_daemon.cc
  USES kiln_client kiln_test_daemon GTest::gmock)
target_compile_definitions(kiln_test_scripted_daemon
  PRIVATE KILN_SCRIPTED_WORKER="$<TARGET_FILE:scripted_worker>")
add_dependencies(kiln_test_scripted_daemon scripted_worker)

kiln_test(server_test SERVICE
  SOURCES api_test.cc config_test.cc daemon_test.cc scheduler_test.cc standard_services_test.cc
  USES kiln_explain_proto kiln_grpc kiln_health_proto kiln_mesa_proto kiln_test_scripted_daemon)
