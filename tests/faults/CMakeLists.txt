kiln_test(faults_test SERVICE
  SOURCES clients_test.cc damage_test.cc kill_test.cc promises.cc raw_client.cc
  USES kiln_access_proto kiln_admin_proto kiln_sync kiln_test_scripted_daemon absl::strings)
