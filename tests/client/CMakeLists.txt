add_subdirectory(opencl)

kiln_test(client_test SERVICE SOURCES cli_test.cc headers_test.cc own_daemon_test.cc
  USES kiln_opencl_headers kiln_opencl_options kiln_test_scripted_daemon)

kiln_test(thread_pool_test SOURCES thread_pool_test.cc USES kiln_runtime)
