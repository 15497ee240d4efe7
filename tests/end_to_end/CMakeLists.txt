kiln_test(service_test SOURCES service_test.cc USES kiln_test_daemon absl::strings)
