kiln_test(interp_test
  SOURCES compute_test.cc liberties_test.cc stages_test.cc
  USES kiln_interp kiln_spirv_module kiln_spirv_translate kiln_test_support)
