kiln_test(access_test SERVICE SOURCES commands_test.cc every_door_test.cc guard_test.cc
  USES kiln_access kiln_admin_proto kiln_client kiln_devices_proto kiln_explain_proto kiln_grpc
    kiln_mesa_proto kiln_test_daemon libkiln spdlog::spdlog)
