kiln_test(formats_test SOURCES formats_test.cc USES kiln_test_daemon absl::strings)
