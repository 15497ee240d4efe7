kiln_test(translate_test
  SOURCES ../module_testing.cc arithmetic_test.cc control_flow_test.cc image_test.cc
    interface_test.cc memory_test.cc subgroup_test.cc translate_testing.cc
  USES kiln_spirv_translate kiln_interp kiln_test_support absl::strings)
