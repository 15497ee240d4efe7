kiln_program(time_core SOURCES time_core.cc
  USES kiln_compiler kiln_small_blocks kiln_test_support absl::str_format)
kiln_program(time_fetch SOURCES time_fetch.cc
  USES kiln_client kiln_grpc kiln_identity kiln_keys kiln_store)
kiln_program(time_images SOURCES time_images.cc USES kiln_executors kiln_test_support absl::str_format)
kiln_program(time_library SOURCES time_library.cc USES kiln_pack libkiln)

add_subdirectory(opencl)
