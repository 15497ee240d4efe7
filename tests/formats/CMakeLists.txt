kiln_test(formats_test SERVICE SOURCES formats_test.cc USES kiln_test_daemon absl::strings)
